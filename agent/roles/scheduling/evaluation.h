// The decisions of the extender, which the debugger explains by running the same code.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/scheduling/cluster_view.h"
#include "agent/roles/scheduling/policies.h"
#include "agent/roles/scheduling/strategy_check.h"
#include "agent/roles/scheduling/subjects.h"
#include "base/core/time.h"

namespace hotconf::scheduling {

// The scheduler's MaxExtenderPriority.
inline constexpr int kMaxScore = 10;

// One thing that speaks against a node. It borrows from the Evaluation.
struct Objection {
  // Null if the node is not in the Node cache, or the pod names a TASPolicy that does not exist.
  const Policy* policy = nullptr;
  // Names the policy and the rule but not the node, so the scheduler can count equal reasons.
  std::string_view reason;
  bool resolvable = false;  // For FailedNodes rather than FailedAndUnresolvableNodes.

  // Then it refuses nothing.
  bool audit() const { return policy != nullptr && policy->audit; }
};

// The objection that refuses the node, which is the first that is no audit. Null if it passes.
const Objection* Refusal(std::span<const Objection> objections);

struct Score {
  // What prioritize answers: the one part that there is, or the mean of both, rounded down. None if
  // the node is left out of the reply.
  std::optional<int> total;
  // By the NodePolicies: kMaxScore * matched_weight / Evaluation::all_weight(), rounded down. None
  // if that weight is 0.
  std::optional<int> preference;
  int64_t matched_weight = 0;
  // By the TASPolicy: kMaxScore less the node's rank, and at least 0. None without a value.
  std::optional<int> telemetry;
};

// What a node has for one metric of the pod's TASPolicy.
struct Reading {
  std::string metric;
  std::optional<telemetry::Sample> sample;  // None if it has nothing.
  Duration age{};
  bool expired = false;  // Then it counts as missing.
};

struct NodeExplanation {
  std::string_view name;
  std::vector<Objection> objections;
  Score score;  // Among the nodes that pass. Empty for one that is refused.
  std::vector<Reading> readings;

  bool passes() const { return Refusal(objections) == nullptr; }
};

// One pod under the policies and metrics of one moment. Pure, so any thread may use it. `policies`
// and `cluster` must outlive it.
class Evaluation {
 public:
  Evaluation(const Pod& pod, const Policies& policies, const ClusterView& cluster, WallTime now);

  // The policies that select the pod, those under audit too.
  const std::vector<const NodePolicy*>& node_policies() const { return node_policies_; }
  // Null if the pod names none, or one that does not exist. It may be disabled().
  const TelemetryPolicy* telemetry_policy() const { return telemetry_policy_; }
  // The pod's TASPolicy may be a custom resource, and those have not been listed yet.
  bool waits_for_resources() const { return waits_for_resources_; }
  // Whether a node that is not `known` is refused: so when an enforced NodePolicy selects the pod.
  bool needs_labels() const { return needs_labels_; }
  // Of all the preferences of the enforced NodePolicies.
  int64_t all_weight() const { return all_weight_; }

  // Filter: every unmet requirement and fired rule, policy by policy. Replaces the contents of
  // `objections`, so that one vector can serve thousands of nodes.
  void Judge(const Candidate& node, std::vector<Objection>& objections) const;
  // Prioritize: a score for each of `nodes`, in their order.
  std::vector<Score> Prioritize(std::span<const Candidate> nodes) const;
  // Filter, then prioritize over the nodes that pass, as the scheduler calls them.
  std::vector<NodeExplanation> Explain(std::span<const Candidate> nodes) const;

 private:
  void PickTelemetryPolicy(const Pod& pod, const Policies& policies);
  void JudgeMetrics(std::string_view node, std::vector<Objection>& objections) const;
  int64_t MatchedWeight(const Candidate& node) const;
  // Sets Score::telemetry. False if no node has a value.
  bool Rank(std::span<const Candidate> nodes, std::span<Score> scores) const;
  std::vector<Reading> Readings(std::string_view node) const;

  const ClusterView& cluster_;
  WallTime now_;
  std::vector<const NodePolicy*> node_policies_;
  const TelemetryPolicy* telemetry_policy_ = nullptr;
  std::string telemetry_fault_;  // Why the TASPolicy that the pod names cannot be used, if so.
  StrategyCheck dont_schedule_;
  bool waits_for_resources_ = false;
  bool needs_labels_ = false;
  int64_t all_weight_ = 0;
};

}  // namespace hotconf::scheduling
