#include "agent/roles/scheduling/cluster_view.h"

#include <set>

namespace hotconf::scheduling {

std::vector<const TelemetryPolicy*> TelemetryPoliciesInForce(const Policies& policies,
                                                             const ClusterView& cluster) {
  std::vector<const TelemetryPolicy*> in_force;
  std::set<std::string> hidden;
  for (const TelemetryPolicy& policy : policies.telemetry) {
    in_force.push_back(&policy);
    hidden.insert(policy.Id());
  }
  for (const auto& [id, policy] : *cluster.resources) {
    if (!hidden.contains(id)) in_force.push_back(policy.get());
  }
  return in_force;
}

}  // namespace hotconf::scheduling
