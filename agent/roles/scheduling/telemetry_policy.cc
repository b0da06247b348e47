#include <fmt/format.h>

#include <map>
#include <set>

#include "agent/roles/scheduling/policy.h"
#include "agent/roles/scheduling/telemetry_options.h"
#include "base/core/text.h"
#include "base/kube/syntax.h"

namespace hotconf::scheduling {
namespace {

Rule ReadRule(const Reader& item) {
  item.Only({"metricname", "operator", "target", "labels"});
  if (!item.present()) item.Fail("must have a metricname and an operator");
  Rule rule;
  rule.metric = ReadChecked(item.Required("metricname"), telemetry::CheckMetricName);
  const std::string op = item.Required("operator").OneOf({"LessThan", "GreaterThan", "Equals"});
  if (op == "LessThan") rule.op = Rule::Operator::kLessThan;
  if (op == "GreaterThan") rule.op = Rule::Operator::kGreaterThan;
  rule.target = item["target"].Int();
  return rule;
}

Strategy ReadStrategy(const Reader& section) {
  section.Only({"policyName", "logicalOperator", "rules"});
  Strategy strategy{.all_of = section["logicalOperator"].OneOf({"anyOf", "allOf"}) == "allOf"};
  for (const Reader& item : section.Required("rules").Items()) {
    strategy.rules.push_back(ReadRule(item));
  }
  return strategy;
}

Result<std::pair<std::string, std::string>> ParseRuleLabel(std::string_view text,
                                                           std::string_view policy) {
  const std::vector<std::string_view> parts = Split(text, '=');
  if (parts.size() != 2) return Error{Quote(text) + " must be key=value, with exactly one '='"};
  std::string key = fmt::format("{}{}/{}", kLabelingPrefix, policy, parts[0]);
  if (const auto valid = CheckLabelKey(key); !valid.ok()) return valid.error();
  if (const auto valid = CheckLabelValue(parts[1]); !valid.ok()) return valid.error();
  return std::pair(std::move(key), std::string(parts[1]));
}

Strategy ReadLabeling(const Reader& section, std::string_view policy) {
  Strategy strategy = ReadStrategy(section);
  const std::vector<Reader> items = section["rules"].Items();
  std::map<std::string, Rule::Operator> operators;
  for (size_t i = 0; i < items.size(); ++i) {
    Rule& rule = strategy.rules[i];
    for (const Reader& place : items[i]["labels"].Items()) {
      const auto label = ParseRuleLabel(place.Text(), policy);
      if (!label.ok()) {
        place.Fail(label.error().message);
      } else if (!rule.labels.insert(*label).second) {
        place.Fail("repeats a key of this rule");
      } else if (operators.emplace(label->first, rule.op).first->second != rule.op) {
        place.Fail(
            "an earlier rule sets this key under another operator, so neither could win; use one "
            "operator for each key");
      }
    }
  }
  return strategy;
}

std::vector<std::string> RefusalReasons(const TelemetryPolicy& policy) {
  std::vector<std::string> rules;
  for (const Rule& rule : policy.dont_schedule.rules) rules.push_back(rule.ToString());
  if (policy.dont_schedule.all_of) rules = {Join(rules, " and ")};
  for (std::string& rule : rules) rule = fmt::format("Node violates {}: {}", policy.Title(), rule);
  return rules;
}

}  // namespace

bool Rule::FiresAt(const Quantity& value) const {
  const Quantity bound(target);
  if (op == Operator::kEquals) return value == bound;
  return op == Operator::kLessThan ? value < bound : value > bound;
}

std::string_view Rule::OperatorName() const {
  if (op == Operator::kEquals) return "Equals";
  return op == Operator::kLessThan ? "LessThan" : "GreaterThan";
}

std::string Rule::ToString() const {
  return fmt::format("{} {} {}", metric, OperatorName(), target);
}

TelemetryPolicy TelemetryPolicy::Read(const Reader& document) {
  // `status` and the rest of `metadata` are let be, so that `kubectl get -o yaml` can be pasted.
  document.Only({"apiVersion", "kind", "metadata", "spec", "status"});
  const Reader metadata = document.Required("metadata");
  const Reader spec = document.Required("spec");
  spec.Only({"strategies"});
  if (const Reader mode = spec["mode"]; mode.present()) {
    mode.Fail("is for a NodePolicy; a TASPolicy has the annotation hotconf/mode");
  }
  if (const Reader mode = metadata["labels"][kModeAnnotation]; mode.present()) {
    mode.Fail("does nothing as a label; move it to metadata.annotations");
  }
  const Reader strategies = spec.Required("strategies");
  strategies.Only({"dontschedule", "scheduleonmetric", "deschedule", "labeling"});

  TelemetryPolicy policy;
  policy.kind = "TASPolicy";
  policy.name = ReadChecked(metadata.Required("name"), CheckDnsSubdomain);
  policy.ns = ReadChecked(metadata["namespace"], CheckDnsLabel, "default");
  policy.audit = metadata["annotations"][kModeAnnotation].OneOf({"enforce", "audit"}) == "audit";
  policy.dont_schedule = ReadStrategy(strategies["dontschedule"]);
  policy.schedule_on_metric = ReadStrategy(strategies["scheduleonmetric"]);
  policy.deschedule = ReadStrategy(strategies["deschedule"]);
  policy.labeling = ReadLabeling(strategies["labeling"], policy.name);
  policy.reasons = RefusalReasons(policy);
  if (const auto key = CheckLabelKey(policy.name); !key.ok() && !policy.deschedule.rules.empty()) {
    strategies["deschedule"].Fail("labels nodes with the policy's name, but " +
                                  key.error().message);
  }
  return policy;
}

TelemetryPolicy TelemetryPolicy::FromResource(const Node& resource) {
  Errors found;
  TelemetryPolicy policy = Read(Reader(resource, found));
  const std::string created = Reader(resource, found)["metadata"]["creationTimestamp"].Text();
  policy.created = ParseTime(created).value_or(WallTime());
  if (found.empty()) return policy;
  TelemetryPolicy disabled;
  static_cast<Policy&>(disabled) = static_cast<const Policy&>(policy);
  disabled.errors = std::move(found);
  return disabled;
}

std::vector<std::string> TelemetryPolicy::MetricNames() const {
  std::set<std::string> names;
  for (const Strategy* strategy : {&dont_schedule, &schedule_on_metric, &deschedule, &labeling}) {
    for (const Rule& rule : strategy->rules) names.insert(rule.metric);
  }
  return {names.begin(), names.end()};
}

}  // namespace hotconf::scheduling
