#include "agent/host/runtime/cluster_link.h"

#include <algorithm>
#include <utility>

namespace hotconf {

Result<ClusterPtr> ClusterLink::For(const AgentFile& file) {
  if (Result<void> named = CheckNodeName(file); !named.ok()) return named.error();
  if (!file.kubernetes) return in_force_ ? in_force_ : std::make_shared<const Cluster>();
  if (ClusterPtr open = newest_.lock()) {
    if (open->node_name.empty() &&
        std::ranges::any_of(file.engine.sources, &SourceSpec::per_node)) {
      return Error{
          "`when` and `rollout` need this node's name, which hotconf started without; restart it"};
    }
    return open;
  }
  Result<std::unique_ptr<kube::Client>> client =
      kube::Client::Open(loop_, http_, log_, *file.kubernetes);
  if (!client.ok()) return client.error();
  auto cluster = std::make_shared<const Cluster>(
      Cluster{*std::move(client), NodeName(file), file.kubernetes_text});
  newest_ = cluster;
  return cluster;
}

bool ClusterLink::Commit(const ClusterPtr& cluster) {
  if (in_force_ || !cluster->client) return false;
  in_force_ = cluster;
  return true;
}

}  // namespace hotconf
