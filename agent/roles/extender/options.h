// The agent file's `extender` section.
#pragma once

#include <chrono>
#include <string>

#include "agent/role/role.h"
#include "agent/roles/extender/request.h"
#include "agent/roles/scheduling/live_cluster.h"
#include "base/http_server/options.h"

namespace hotconf::extender {

struct LabelOptions {
  bool enabled = true;
  std::string lease = "hotconf-node-labels";  // In the agent's namespace.
  std::chrono::seconds lease_duration{15};

  bool operator==(const LabelOptions&) const = default;
};

struct WakeOptions {
  bool enabled = false;
  size_t per_second = 20;
  size_t max_pods = 2000;
  // The scheduler tries a waiting pod again after five minutes or so, which renews our record.
  Duration forget_after = std::chrono::minutes(10);
};

struct Options {
  http::ServerOptions server;
  RequestLimits limits;
  scheduling::ClusterOptions cluster;
  bool bind = false;
  Duration bind_timeout = std::chrono::seconds(4);  // Of each API request that a bind makes.
  LabelOptions node_labels;
  WakeOptions wake_pods;
};

// Reports mistakes through `section`.
Options ReadOptions(const Reader& section, const PlanContext& context);

}  // namespace hotconf::extender
