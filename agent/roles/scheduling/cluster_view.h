#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/roles/scheduling/metric_table.h"
#include "agent/roles/scheduling/policies.h"
#include "agent/roles/scheduling/subjects.h"

namespace hotconf::scheduling {

// All that a decision depends on besides the snapshot, at one moment. Immutable once shared, so any
// thread may read it. No pointer is null; the default has no nodes, resources or metrics.
struct ClusterView {
  enum class Sync {
    kOff,      // Not watched: no API server, turned off, not installed or not permitted.
    kWaiting,  // Not yet listed, so what is absent may still exist.
    kSynced,
  };
  // TASPolicy custom resources, by Policy::Id().
  using Resources = std::map<std::string, std::shared_ptr<const TelemetryPolicy>>;

  Sync node_sync = Sync::kOff;
  Sync resource_sync = Sync::kOff;
  std::shared_ptr<const NodeIndex> nodes = std::make_shared<const NodeIndex>();
  std::shared_ptr<const Resources> resources = std::make_shared<const Resources>();
  std::shared_ptr<const telemetry::MetricTable> metrics =
      std::make_shared<const telemetry::MetricTable>();
};
using ClusterViewPtr = std::shared_ptr<const ClusterView>;

// Every TASPolicy that a pod could pick: those of `policies`, then the custom resources that they
// do not hide by having the same namespace and name.
std::vector<const TelemetryPolicy*> TelemetryPoliciesInForce(const Policies& policies,
                                                             const ClusterView& cluster);

}  // namespace hotconf::scheduling
