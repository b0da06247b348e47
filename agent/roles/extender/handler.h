#pragma once

#include <functional>

#include "agent/roles/extender/request.h"
#include "agent/roles/extender/tally.h"
#include "agent/roles/extender/waker.h"
#include "agent/roles/scheduling/live_cluster.h"
#include "base/http_server/service.h"
#include "config/store.h"

namespace hotconf::extender {

// What the server's threads need of the role. They use only what any thread may.
struct Backend {
  const SnapshotStore& store;
  const scheduling::LiveCluster& cluster;
  Tally& tally;
  Waker& waker;
  std::function<RequestLimits()> limits;
  // Answers later.
  std::function<void(BindRequest, http::ExchangePtr)> bind;
};

// The four verbs under /scheduler/.
http::Service MakeService(Backend backend);

}  // namespace hotconf::extender
