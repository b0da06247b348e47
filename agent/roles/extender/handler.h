#pragma once

#include <functional>
#include <optional>
#include <span>

#include "agent/roles/extender/request.h"
#include "agent/roles/extender/verdicts.h"
#include "agent/roles/scheduling/cluster_view.h"
#include "base/http_server/service.h"
#include "config/store.h"

namespace hotconf::extender {

// What the server's threads need of the role. Each member is called on those threads.
struct Backend {
  const SnapshotStore& store;
  std::function<scheduling::ClusterViewPtr()> cluster;
  std::function<RequestLimits()> limits;
  // After each filter and preempt.
  std::function<void(const scheduling::Pod&, std::span<const scheduling::Candidate>,
                     const Verdicts&)>
      judged;
  // Answers later.
  std::function<void(BindRequest, http::ExchangePtr)> bind;
};

// The four verbs under /scheduler/.
http::Service MakeService(Backend backend);

}  // namespace hotconf::extender
