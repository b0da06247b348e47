#include "agent/roles/extender/label_plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "agent/roles/scheduling/strategy_check.h"
#include "base/core/json.h"
#include "base/core/text.h"

namespace hotconf::extender {
namespace {

using scheduling::kLabelingPrefix;
using scheduling::KnownNode;
using scheduling::Rule;
using scheduling::StrategyCheck;
using scheduling::TelemetryPolicy;
using NameSet = std::set<std::string, std::less<>>;

constexpr std::string_view kViolating = "violating";

// The policy that a key of `labeling` belongs to. Empty for any other key.
std::string_view LabelingPolicyOf(std::string_view key) {
  const size_t slash = key.find('/');
  if (!key.starts_with(kLabelingPrefix) || slash == std::string_view::npos) return {};
  return key.substr(0, slash).substr(kLabelingPrefix.size());
}

bool AwaitsMetrics(const scheduling::Strategy& strategy, const telemetry::MetricTable& metrics) {
  return std::ranges::any_of(strategy.rules, [&metrics](const Rule& rule) {
    return metrics.Find(rule.metric) == nullptr && !metrics.overdue.contains(rule.metric);
  });
}

// For each key, the fired rule whose value is furthest in its operator's direction wins, and
// between equals the earliest. Rules that share a key share an operator.
Labels WinningLabels(const scheduling::Strategy& strategy, const StrategyCheck& check,
                     std::string_view node) {
  Labels labels;
  std::map<std::string_view, Quantity> best;
  for (const size_t fired : check.Violations(node)) {
    const Rule& rule = strategy.rules[fired];
    const Quantity& value = *check.ValueOf(fired, node);
    for (const auto& [key, label] : rule.labels) {
      const auto [rival, first] = best.emplace(key, value);
      const bool beats = (rule.op == Rule::Operator::kGreaterThan && value > rival->second) ||
                         (rule.op == Rule::Operator::kLessThan && value < rival->second);
      if (!first && !beats) continue;
      rival->second = value;
      labels[key] = label;
    }
  }
  return labels;
}

class LabelPlanner {
 public:
  LabelPlanner(const scheduling::Policies& policies, const scheduling::ClusterView& cluster,
               WallTime now) {
    const telemetry::MetricTable& metrics = *cluster.metrics;
    for (const auto& [name, policy] :
         scheduling::OwnersOfLabels(TelemetryPoliciesInForce(policies, cluster))) {
      writers_.push_back(
          {policy, {policy->deschedule, metrics, now}, {policy->labeling, metrics, now}});
      if (!policy->deschedule.rules.empty()) descheduling_.insert(policy->name);
      if (AwaitsMetrics(policy->deschedule, metrics)) frozen_deschedule_.insert(policy->name);
      if (AwaitsMetrics(policy->labeling, metrics)) frozen_labeling_.insert(policy->name);
    }
  }

  // Null if the node is as it should be.
  Json Patch(const KnownNode& node) const {
    const Labels wanted = Wanted(node);
    Json patch;
    for (const auto& [key, value] : node.labels()) {
      if (IsOurs(node, key, value) && !wanted.contains(std::string(key))) {
        patch["metadata"]["labels"][key] = nullptr;
      }
    }
    std::vector<std::string> deschedule_keys;
    for (const auto& [key, value] : wanted) {
      if (FindLabel(node.labels(), key) != value) patch["metadata"]["labels"][key] = value;
      if (LabelingPolicyOf(key).empty()) deschedule_keys.push_back(key);
    }
    if (const std::string record = Join(deschedule_keys, ","); record != node.deschedule_keys()) {
      patch["metadata"]["annotations"][scheduling::kDescheduleAnnotation] =
          record.empty() ? Json() : Json(record);
    }
    return patch;
  }

 private:
  struct Writer {
    const TelemetryPolicy* policy;
    StrategyCheck deschedule;
    StrategyCheck labeling;
  };

  Labels Wanted(const KnownNode& node) const {
    Labels wanted;
    for (const auto& [key, value] : node.labels()) {
      if (frozen_labeling_.contains(LabelingPolicyOf(key)) ||
          (value == kViolating && frozen_deschedule_.contains(key))) {
        wanted.emplace(key, value);
      }
    }
    for (const Writer& writer : writers_) {
      const std::string& name = writer.policy->name;
      // A label of that name with another value is someone else's, and is never replaced.
      const bool free = FindLabel(node.labels(), name).value_or(kViolating) == kViolating;
      if (free && !writer.deschedule.Violations(node.name()).empty()) {
        wanted.emplace(name, kViolating);
      }
      wanted.merge(WinningLabels(writer.policy->labeling, writer.labeling, node.name()));
    }
    return wanted;
  }

  bool IsOurs(const KnownNode& node, std::string_view key, std::string_view value) const {
    if (!LabelingPolicyOf(key).empty()) return true;
    if (value != kViolating) return false;
    const std::vector<std::string_view> recorded = Split(node.deschedule_keys(), ',');
    return descheduling_.contains(key) || std::ranges::find(recorded, key) != recorded.end();
  }

  std::vector<Writer> writers_;
  // Names of policies: those with a `deschedule`, and those whose strategy awaits a metric.
  NameSet descheduling_;
  NameSet frozen_deschedule_;
  NameSet frozen_labeling_;
};

}  // namespace

std::vector<NodePatch> PlanLabels(const scheduling::Policies& policies,
                                  const scheduling::ClusterView& cluster, WallTime now) {
  const LabelPlanner planner(policies, cluster, now);
  std::vector<NodePatch> patches;
  for (const auto& node : cluster.nodes->all()) {
    const Json patch = planner.Patch(*node);
    if (!patch.is_null()) patches.push_back({node, DumpJson(patch)});
  }
  return patches;
}

bool HasLabelWork(const scheduling::Policies& policies, const scheduling::ClusterView& cluster) {
  const auto is_marked = [](const std::shared_ptr<const KnownNode>& node) {
    return !node->deschedule_keys().empty() ||
           std::ranges::any_of(node->labels(), [](const LabelRef& label) {
             return label.first.starts_with(kLabelingPrefix);
           });
  };
  return std::ranges::any_of(TelemetryPoliciesInForce(policies, cluster),
                             &TelemetryPolicy::writes_labels) ||
         std::ranges::any_of(cluster.nodes->all(), is_marked);
}

}  // namespace hotconf::extender
