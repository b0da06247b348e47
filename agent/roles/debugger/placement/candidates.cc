#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "agent/roles/debugger/placement/stages.h"
#include "base/core/text.h"

namespace hotconf::placement {
namespace {

using Sets = std::vector<const ClusterSet*>;

// The sets that are bound to the placement's namespace, by name.
Sets BoundSets(const Question& question) {
  std::set<std::string_view> names;
  for (const auto& binding : question.hub.bindings) {
    if (binding->ns == question.placement.ns) names.insert(binding->name);
  }
  Sets sets;
  for (const auto& set : question.hub.sets) {
    if (names.contains(set->name)) sets.push_back(set.get());
  }
  std::ranges::sort(sets, {}, &ClusterSet::name);
  return sets;
}

void WarnOfUnboundSets(const Placement& placement, const Sets& bound, Errors& warnings) {
  const std::string where = Quote(placement.ns);
  if (bound.empty()) {
    warnings.push_back({fmt::format(
        "no ManagedClusterSetBinding in namespace {} is named after a ManagedClusterSet", where)});
    return;
  }
  for (const std::string& name : placement.cluster_sets) {
    if (std::ranges::binary_search(bound, name, {}, &ClusterSet::name)) continue;
    warnings.push_back({.message = fmt::format("{} is not a set that is bound to namespace {}",
                                               Quote(name), where),
                        .key = "spec.clusterSets"});
  }
}

const ClusterSet* FirstHolding(const Sets& sets, const Cluster& cluster) {
  const auto found = std::ranges::find_if(sets, [&cluster](const ClusterSet* set) {
    return set->members && set->members->Matches(cluster.labels);
  });
  return found == sets.end() ? nullptr : *found;
}

}  // namespace

Result<Clusters> FindCandidates(const Question& question, Explanation& explanation) {
  const Sets bound = BoundSets(question);
  WarnOfUnboundSets(question.placement, bound, explanation.warnings);

  const std::vector<std::string>& named = question.placement.cluster_sets;
  Sets eligible;
  for (const ClusterSet* set : bound) {
    if (!named.empty() && std::ranges::find(named, set->name) == named.end()) continue;
    if (set->fault) {
      return Error{
          fmt::format("failed to get clusters from ClusterSet \"{}\": {}", set->name, *set->fault)};
    }
    eligible.push_back(set);
  }

  Clusters candidates;
  for (const auto& cluster : question.hub.clusters) {
    const auto reject = [&](std::string reason) {
      explanation.rejections.push_back({cluster->name, "ClusterSet", std::move(reason)});
    };
    if (FirstHolding(eligible, *cluster) == nullptr) {
      if (const ClusterSet* set = FirstHolding(bound, *cluster)) {
        reject(fmt::format("spec.clusterSets does not name its set, {}", set->name));
      }
    } else if (cluster->terminating) {
      reject("it is being deleted");
    } else {
      candidates.push_back(cluster.get());
    }
  }
  std::ranges::sort(explanation.rejections, {}, &Rejection::cluster);
  if (!std::ranges::is_sorted(candidates, {}, &Cluster::name)) {
    std::ranges::sort(candidates, {}, &Cluster::name);
  }
  return candidates;
}

}  // namespace hotconf::placement
