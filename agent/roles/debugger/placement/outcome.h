// An explanation seen cluster by cluster, which is how people read and compare it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/debugger/placement/explanation.h"
#include "base/core/json_fwd.h"

namespace hotconf::placement {

struct Outcome {
  std::string cluster;
  // "selected"; "spare", if it passed but numberOfClusters did not reach it; "rejected"; or
  // "undecided", if the evaluation stopped first.
  std::string_view verdict;
  std::optional<int64_t> score;
  std::string reason;  // If rejected.
};

// Those with a score in rank order, then the others by name.
std::vector<Outcome> Outcomes(const Explanation& explanation);

struct Change {
  Outcome before;
  Outcome after;
};

// The clusters whose verdict or score differs, by name.
std::vector<Change> Changes(const Explanation& before, const Explanation& after);
// [{"clusterName", "before", "after"}], each side being {"verdict", and "score" or "reason"}.
Json ToJson(const std::vector<Change>& changes);

}  // namespace hotconf::placement
