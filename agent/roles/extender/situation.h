#pragma once

#include <memory>

#include "agent/roles/scheduling/cluster_view.h"
#include "config/snapshot.h"

namespace hotconf::extender {

// All that decisions depend on at one moment, kept alive for work on another thread.
struct Situation {
  SnapshotPtr snapshot = std::make_shared<const Snapshot>();
  scheduling::ClusterViewPtr cluster = std::make_shared<const scheduling::ClusterView>();

  const scheduling::Policies& policies() const { return scheduling::Policies::Of(*snapshot); }
  // Whether every policy and every Node is known, which changing the cluster calls for.
  bool complete() const {
    using Sync = scheduling::ClusterView::Sync;
    return snapshot->generation > 0 && cluster->node_sync == Sync::kSynced &&
           cluster->resource_sync != Sync::kWaiting;
  }
};

}  // namespace hotconf::extender
