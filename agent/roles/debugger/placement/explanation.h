// What the evaluation of a Placement found, stage by stage. Plain values: any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"

namespace hotconf::placement {

struct Placement;

struct Rejection {
  std::string cluster;
  std::string_view stage;  // "ClusterSet", "Predicate" or "TaintToleration".
  std::string reason;
};

struct FilterResult {
  std::string_view name;
  std::vector<std::string> passed;  // By name.
};

struct PrioritizerResult {
  std::string name;
  int64_t weight = 0;
  // Before weighting: one for each cluster that passed the last filter, in that order.
  std::vector<std::optional<int64_t>> scores;
};

struct RankedCluster {
  size_t index;  // Among those that passed the last filter.
  int64_t total;
};

struct Explanation {
  // Requires a ranking that is not empty.
  const std::string& NameOf(const RankedCluster& ranked) const {
    return filters.back().passed[ranked.index];
  }

  std::vector<std::string> candidates;  // By name.
  // By name. Never a cluster outside the sets that are bound to the placement's namespace: its
  // users have no right to know of those.
  std::vector<Rejection> rejections;
  std::vector<FilterResult> filters;            // Those that finished.
  std::vector<PrioritizerResult> prioritizers;  // By name, then weight.
  std::vector<RankedCluster> ranking;           // Highest total first, then by name.
  size_t selected = 0;                          // How many, from the top of the ranking.
  size_t unscheduled = 0;                       // How many more the placement asks for.
  // Why the evaluation stopped early. There are no scores then.
  std::optional<Error> misconfigured;
  Errors warnings;
};

// The debugger's reply, as JSON. Top-level members that would be empty are left out.
std::string ToReply(const Placement& placement, const Explanation& explanation);

}  // namespace hotconf::placement
