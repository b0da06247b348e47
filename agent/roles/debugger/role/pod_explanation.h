// What the extender makes of one pod, node by node. Plain values: any thread.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/scheduling/evaluation.h"
#include "base/core/json_fwd.h"
#include "base/core/result.h"
#include "base/core/time.h"

namespace hotconf::debugger {

inline constexpr std::string_view kPodNote =
    "The scheduler's built-in plugins (resources, taints, affinity) are not part of this "
    "explanation.";

struct NodeVerdict {
  struct Objection {
    std::string policy;  // Its title. Empty if the pod names one that does not exist.
    std::string reason;
    bool audit = false;
  };

  bool passes() const { return refusal.empty(); }

  std::string name;
  std::string refusal;  // What filter answers for it.
  std::vector<Objection> objections;
  scheduling::Score score;
  std::vector<scheduling::Reading> readings;
};

struct PodExplanation {
  scheduling::Pod pod;
  std::vector<scheduling::Policy> policies;  // Those that select it.
  int64_t all_weight = 0;
  // Those that pass, from the highest score down, then the others. Ties are in order of name.
  std::vector<NodeVerdict> nodes;
  Errors warnings;
};

// Runs the extender's filter over every node of `cluster`, and prioritize over those that pass.
PodExplanation ExplainPod(const scheduling::Pod& pod, const scheduling::Policies& policies,
                          const scheduling::ClusterView& cluster, WallTime now);

// About how much ExplainPod() could say of one node.
size_t MostBytesPerNode(const scheduling::Pod& pod, const scheduling::Policies& policies);

// Borrows from the two explanations.
struct NodeChange {
  const NodeVerdict* before;
  const NodeVerdict* after;
};

// The nodes whose verdict or score differs, by name. Both must be of the same nodes.
std::vector<NodeChange> Changes(const PodExplanation& before, const PodExplanation& after);

// The body of the debugger's reply.
Json ToReply(const PodExplanation& explanation);
// [{"name", "before", "after"}], each side being {"passes", and "score" or "reason"}.
Json ToJson(const std::vector<NodeChange>& changes);

}  // namespace hotconf::debugger
