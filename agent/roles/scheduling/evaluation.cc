#include "agent/roles/scheduling/evaluation.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/text.h"

namespace hotconf::scheduling {
namespace {

struct Contender {
  const Quantity* value;
  std::string_view name;
  Score* score;
};

bool RanksBefore(const Contender& a, const Contender& b, Rule::Operator op) {
  if (op == Rule::Operator::kEquals || *a.value == *b.value) return a.name < b.name;
  return op == Rule::Operator::kLessThan ? *a.value < *b.value : *a.value > *b.value;
}

}  // namespace

const Objection* Refusal(std::span<const Objection> objections) {
  const auto found = std::ranges::find(objections, false, &Objection::audit);
  return found == objections.end() ? nullptr : &*found;
}

Evaluation::Evaluation(const Pod& pod, const Policies& policies, const ClusterView& cluster,
                       WallTime now)
    : cluster_(cluster), now_(now) {
  for (const NodePolicy& policy : policies.node) {
    if (!policy.Selects(pod)) continue;
    node_policies_.push_back(&policy);
    if (policy.audit) continue;
    needs_labels_ = true;
    for (const NodePolicy::Preference& preference : policy.prefer) all_weight_ += preference.weight;
  }
  PickTelemetryPolicy(pod, policies);
}

void Evaluation::PickTelemetryPolicy(const Pod& pod, const Policies& policies) {
  const auto label = pod.labels.find(std::string(kTelemetryPolicyLabel));
  if (label == pod.labels.end()) return;
  const std::string id = pod.ns + "/" + label->second;
  const auto in_entry = std::ranges::find_if(policies.telemetry, [&](const Policy& policy) {
    return policy.name == label->second && policy.ns == pod.ns;
  });
  if (in_entry != policies.telemetry.end()) {
    telemetry_policy_ = &*in_entry;
  } else if (const auto found = cluster_.resources->find(id); found != cluster_.resources->end()) {
    telemetry_policy_ = found->second.get();
  } else {
    waits_for_resources_ = cluster_.resource_sync == ClusterView::Sync::kWaiting;
    const bool watched = cluster_.resource_sync != ClusterView::Sync::kOff;
    // The label is the caller's text, and the reason is repeated for every node.
    constexpr size_t kLongestId = 63 + 1 + 253;
    telemetry_fault_ =
        fmt::format("TASPolicy {} does not exist{}", Printable(id.substr(0, kLongestId)),
                    watched ? "" : " in extender.yaml (no custom resources are being read)");
    return;
  }
  if (telemetry_policy_->disabled()) {
    telemetry_fault_ = fmt::format("{} is disabled: {}", telemetry_policy_->Title(),
                                   telemetry_policy_->errors.front().ToString());
  }
  dont_schedule_ = StrategyCheck(telemetry_policy_->dont_schedule, *cluster_.metrics, now_);
}

void Evaluation::Judge(const Candidate& node, std::vector<Objection>& objections) const {
  objections.clear();
  if (!telemetry_fault_.empty()) objections.push_back({telemetry_policy_, telemetry_fault_});
  if (node.known) {
    for (const NodePolicy* policy : node_policies_) {
      const std::vector<Requirement>& required = policy->require.requirements();
      for (size_t i = 0; i < required.size(); ++i) {
        if (required[i].HoldsFor(FindLabel(node.labels, required[i].key))) continue;
        objections.push_back({policy, policy->reasons[i]});
      }
    }
  }
  JudgeMetrics(node.name, objections);
  if (!node.known && needs_labels_) {
    const bool cached = cluster_.node_sync != ClusterView::Sync::kOff;
    objections.push_back({.reason = cached
                                        ? "not in hotconf's Node cache"
                                        : "hotconf has no Node cache, which nodeCacheCapable needs",
                          .resolvable = true});
  }
}

void Evaluation::JudgeMetrics(std::string_view node, std::vector<Objection>& objections) const {
  for (const size_t rule : dont_schedule_.Violations(node)) {
    objections.push_back({telemetry_policy_, telemetry_policy_->reasons[rule]});
    if (telemetry_policy_->dont_schedule.all_of) break;  // Its one reason names every rule.
  }
}

std::vector<Score> Evaluation::Prioritize(std::span<const Candidate> nodes) const {
  std::vector<Score> scores(nodes.size());
  const bool ranked = Rank(nodes, scores);
  for (size_t i = 0; i < nodes.size(); ++i) {
    Score& score = scores[i];
    if (all_weight_ > 0) {
      PrefetchAfter(nodes, i);
      score.matched_weight = MatchedWeight(nodes[i]);
      const auto preference = static_cast<int>(kMaxScore * score.matched_weight / all_weight_);
      score.preference = preference;
      score.total = ranked ? (preference + score.telemetry.value_or(0)) / 2 : preference;
    } else if (ranked) {
      score.total = score.telemetry;
    } else if (needs_labels_) {
      score.total = 0;
    }
  }
  return scores;
}

int64_t Evaluation::MatchedWeight(const Candidate& node) const {
  if (!node.known) return 0;
  int64_t matched = 0;
  for (const NodePolicy* policy : node_policies_) {
    if (policy->audit) continue;
    for (const NodePolicy::Preference& preference : policy->prefer) {
      if (preference.node_selector.Matches(node.labels)) matched += preference.weight;
    }
  }
  return matched;
}

bool Evaluation::Rank(std::span<const Candidate> nodes, std::span<Score> scores) const {
  if (telemetry_policy_ == nullptr || telemetry_policy_->audit) return false;
  const Strategy& strategy = telemetry_policy_->schedule_on_metric;
  if (strategy.rules.empty()) return false;
  const StrategyCheck check(strategy, *cluster_.metrics, now_);
  std::vector<Contender> contenders;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Quantity* value = check.ValueOf(0, nodes[i].name);
    if (value == nullptr) continue;
    scores[i].telemetry = 0;
    contenders.push_back({value, nodes[i].name, &scores[i]});
  }
  // Only the first few score above 0, so the rest need no order.
  const auto scoring = static_cast<int>(std::min<size_t>(contenders.size(), kMaxScore));
  std::ranges::partial_sort(contenders, contenders.begin() + scoring,
                            [op = strategy.rules[0].op](const Contender& a, const Contender& b) {
                              return RanksBefore(a, b, op);
                            });
  for (int rank = 0; rank < scoring; ++rank) contenders[rank].score->telemetry = kMaxScore - rank;
  return scoring > 0;
}

std::vector<NodeExplanation> Evaluation::Explain(std::span<const Candidate> nodes) const {
  std::vector<NodeExplanation> explained;
  explained.reserve(nodes.size());
  std::vector<Candidate> passed;
  for (const Candidate& node : nodes) {
    explained.push_back({.name = node.name, .readings = Readings(node.name)});
    Judge(node, explained.back().objections);
    if (explained.back().passes()) passed.push_back(node);
  }
  const std::vector<Score> scores = Prioritize(passed);
  auto score = scores.begin();
  for (NodeExplanation& node : explained) {
    if (node.passes()) node.score = *score++;
  }
  return explained;
}

std::vector<Reading> Evaluation::Readings(std::string_view node) const {
  std::vector<Reading> readings;
  if (telemetry_policy_ == nullptr) return readings;
  for (const std::string& metric : telemetry_policy_->MetricNames()) {
    Reading& reading = readings.emplace_back(Reading{metric});
    const telemetry::Series* series = cluster_.metrics->Find(metric);
    if (series == nullptr || !series->contains(node)) continue;
    const telemetry::Sample& sample = series->find(node)->second;
    reading.sample = sample;
    reading.age = now_ - sample.time;
    reading.expired = reading.age > cluster_.metrics->max_age;
  }
  return readings;
}

}  // namespace hotconf::scheduling
