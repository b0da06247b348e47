#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "agent/role/role.h"
#include "agent/roles/scheduling/cluster_view.h"
#include "agent/roles/scheduling/misnamed_metrics.h"
#include "agent/roles/scheduling/poller.h"
#include "base/kube/cache.h"
#include "base/loop/timer.h"

namespace hotconf::scheduling {

struct ClusterOptions {
  enum class Use {
    kOff,
    kIfAvailable,  // A missing definition or a missing right means that there are none.
    kRequired,     // The agent is not ready until they have been listed.
  };

  bool node_cache = true;
  Use policy_resources = Use::kIfAvailable;
  telemetry::Options metrics;
};

// Keeps the ClusterView current: watches Nodes and TASPolicy resources, and fetches the metrics
// that policies name. One serves all the roles of an agent. Control loop only, but for view().
class LiveCluster {
 public:
  // Leaves out the resources that it does without unless they are available.
  static void AddRights(const ClusterOptions& options, kube::Rights& rights);

  // The agent's one. It contacts nothing before the loop's next turn, so that each role can have
  // its say first.
  static std::shared_ptr<LiveCluster> Of(const Host& host);
  explicit LiveCluster(const Host& host);

  // For the extender, which owns these settings. Without it the defaults apply.
  void Configure(const ClusterOptions& options);
  // For the extender too. `listener` runs after each new view; null for none.
  void Listen(std::function<void()> listener) { listener_ = std::move(listener); }
  // Every role that holds it passes on its snapshots.
  void OnSnapshot(const SnapshotPtr& snapshot);

  // Any thread; takes a short lock. Never null. Call once per request and keep the result.
  ClusterViewPtr view() const;

  RoleHealth health() const;
  // Adds the members `nodes`, `policyResources`, `metrics` and `warnings`.
  void Describe(Json& status) const;
  void Measure(Metrics& metrics) const { poller_.Measure(metrics); }

 private:
  void OpenCaches();
  void OnNodes();
  void OnResources();
  void OnPolicies();
  // Logs those that are new.
  void ReplaceWarnings(Errors& known, Errors current, std::string_view event) const;
  void Publish();
  bool WatchesNodes() const;
  ClusterView::Sync ResourceSync() const;

  Host host_;
  Logger logger_;
  ClusterOptions options_;
  std::function<void()> listener_;
  SnapshotPtr snapshot_;
  Errors label_clashes_;
  Errors clashes_;
  MisnamedMetrics misnamed_search_;
  Errors misnamed_metrics_;
  ClusterView draft_;
  std::shared_ptr<const kube::View<KnownNode>> indexed_;  // What draft_.nodes was made from.

  mutable std::mutex mutex_;
  ClusterViewPtr view_;  // Guarded by mutex_.

  std::optional<kube::Cache<KnownNode>> nodes_;
  std::optional<kube::Cache<TelemetryPolicy>> resources_;
  telemetry::Poller poller_;
  Timer open_;
};

}  // namespace hotconf::scheduling
