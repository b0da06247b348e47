// The stages of Evaluate(), for this folder alone.
#pragma once

#include <string_view>
#include <unordered_set>
#include <vector>

#include "agent/roles/debugger/placement/explanation.h"
#include "agent/roles/debugger/placement/hub.h"
#include "agent/roles/debugger/placement/placement.h"

namespace hotconf::placement {

// Always in order of name.
using Clusters = std::vector<const Cluster*>;

// What every stage looks at.
struct Question {
  bool IsOwn(const Decision& decision) const {
    return decision.ns == placement.ns && decision.placement == placement.name;
  }

  const Placement& placement;
  const Hub& hub;
  WallTime now;
  std::unordered_set<std::string_view> decided;  // The clusters in the placement's own decisions.
};

// These return the clusters that go on, and add the others to the explanation's rejections.
Result<Clusters> FindCandidates(const Question& question, Explanation& explanation);
Result<Clusters> FilterByPredicates(const Question& question, const Clusters& clusters,
                                    Explanation& explanation);
Result<Clusters> FilterByTaints(const Question& question, const Clusters& clusters,
                                Explanation& explanation);

// By name, then weight.
Result<std::vector<PrioritizerResult>> Prioritize(const Question& question,
                                                  const Clusters& clusters);

}  // namespace hotconf::placement
