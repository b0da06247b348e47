#include "agent/scheduling/cluster_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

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

Errors MisnamedMetrics(const ClusterView& cluster) {
  Errors warnings;
  if (cluster.nodes->all().empty()) return warnings;
  const auto name_of = [](const auto& entry) -> std::string_view { return entry.first; };
  const auto is_node = [&cluster](std::string_view name) {
    return cluster.nodes->Find(name).known;
  };
  for (const auto& [metric, series] : cluster.metrics->series) {
    if (series->empty() || std::ranges::any_of(*series, is_node, name_of)) continue;
    // The least name, so that the warning stays the same from one fetch to the next.
    const std::string& example = std::ranges::min_element(*series, {}, name_of)->first;
    warnings.push_back({fmt::format(
        "metric {} has values only for names that are no Node's, such as {}, so its rules do "
        "nothing; correct its query, or extender.metrics.prometheus.nodeLabel",
        metric, Quote(example))});
  }
  return warnings;
}

}  // namespace hotconf::scheduling
