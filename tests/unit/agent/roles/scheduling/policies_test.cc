#include "agent/roles/scheduling/policies.h"

#include <gmock/gmock.h>

#include "base/document/document.h"
#include "world.h"

namespace hotconf::scheduling {
namespace {

using ::testing::HasSubstr;

Findings Check(std::string_view yaml) {
  Findings findings;
  CompilePolicies(yaml, {}, findings);
  return findings;
}

std::string Labeling(const std::string& labels, const std::string& more = "") {
  return TasPolicy("labeling: {rules: [{metricname: t, operator: LessThan, labels: [" + labels +
                   "]}" + more + "]}");
}

TEST(CompilePolicies, PointsFromATasPolicysSpecModeToTheAnnotation) {
  Findings findings;
  CompilePolicies(
      "apiVersion: telemetry.intel.com/v1alpha1\nkind: TASPolicy\nmetadata: {name: a}\n"
      "spec: {mode: audit, strategies: {}}\n",
      {}, findings);
  EXPECT_NE(ToString(findings.errors).find("the annotation hotconf/mode"), std::string::npos);
}

TEST(CompilePolicies, RefusesEachMistakeWithItsPlace) {
  const std::string rule = "{rules: [{metricname: t, operator: Equals}]}";
  const std::pair<std::string, std::string_view> cases[] = {
      {"kind: nodepolicy", "letter case matters"},
      {"- a", "must be a mapping"},
      {LabelPolicy("a", "") + LabelPolicy("a", ""), "NodePolicy a is defined twice"},
      {LabelPolicy("A", ""), "metadata.name"},
      {LabelPolicy("a, namespace: b", ""), "spec.namespaces"},
      {LabelPolicy("a, annotations: {hotconf/mode: audit}", ""), "spec.mode"},
      {LabelPolicy("a", "mode: dry"), "spec.mode"},
      {LabelPolicy("a", "requires: {}"), R"(the nearest known one is "require")"},
      {LabelPolicy("a", "require: {pool: spot}"), "spec.require.pool"},
      {LabelPolicy("a", "namespaces: []"), "must not be empty"},
      {LabelPolicy("a", "prefer: [{weight: -1, nodeSelector: {}}]"), "spec.prefer[0].weight"},
      {LabelPolicy("a", "prefer: [{weight: 1}]"), "spec.prefer[0].nodeSelector"},
      {TasPolicy("dontSchedule: " + rule), "letter case matters"},
      {TasPolicy("evict: " + rule), "spec.strategies.evict: unknown key"},
      {TasPolicy("dontschedule: {}"), "dontschedule.rules: is required"},
      {TasPolicy("dontschedule: {logicalOperator: oneOf, rules: []}"), "logicalOperator"},
      {TasPolicy("dontschedule: {rules: [{metricname: a/b, operator: Equals}]}"), "metric name"},
      {TasPolicy("dontschedule: {rules: [{metricname: a}]}"), "operator: is required"},
      {TasPolicy("dontschedule: {rules: [{metricname: a, operator: Equals, target: 1.5}]}"),
       "rules[0].target"},
      {TasPolicy("", "name: a, annotations: {hotconf/mode: Audit}"), "letter case matters"},
      {TasPolicy("", "name: a, labels: {hotconf/mode: audit}"), "move it to metadata.annotations"},
      {TasPolicy("deschedule: " + rule, "name: " + std::string(64, 'a')), "label key"},
      {Labeling("heat"), "exactly one '='"},
      {Labeling("a=b=c"), "exactly one '='"},
      {Labeling("a/b=c"), "label key"},
      {Labeling("a=b, a=c"), "repeats a key"},
      {Labeling("a=b", ", {metricname: u, operator: GreaterThan, labels: [a=c]}"),
       "another operator"},
  };
  for (const auto& [yaml, message] : cases) {
    SCOPED_TRACE(yaml);
    const Errors errors = Check(yaml).errors;
    ASSERT_EQ(errors.size(), 1) << ToString(errors);
    EXPECT_THAT(errors[0].ToString(), HasSubstr(message));
    EXPECT_GT(errors[0].line, 0);
  }
}

TEST(CompilePolicies, TakesWhatKubectlPrints) {
  const World world(
      "\xEF\xBB\xBF"
      "apiVersion: v1\r\nkind: List\r\nitems:\r\n"
      "- apiVersion: telemetry.intel.com/v1alpha1\r\n  kind: TASPolicy\r\n  status: {}\r\n"
      "  metadata: {name: cool, namespace: shop, uid: u, generation: 2}\r\n"
      "  spec: {strategies: {dontschedule: {policyName: x, rules: []}}}\r\n\r\n");
  ASSERT_EQ(world.policies.telemetry.size(), 1);
  EXPECT_EQ(world.policies.telemetry[0].Title(), "TASPolicy shop/cool");
}

TEST(CompilePolicies, WarnsOfPoliciesThatShareNodeLabels) {
  const std::string writes = "deschedule: {rules: [{metricname: t, operator: Equals}]}";
  const Findings findings =
      Check(TasPolicy(writes, "name: cool, namespace: a") + TasPolicy("", "name: cool") +
            TasPolicy("deschedule: {rules: [{metricname: u, operator: Equals}]}",
                      "name: cool, namespace: b") +
            TasPolicy(writes, "name: cool, namespace: c"));
  EXPECT_EQ(ToString(findings.errors), "");
  EXPECT_EQ(ToString(findings.warnings),
            "TASPolicy a/cool and TASPolicy b/cool write the same node labels, so the second "
            "writes none; rename one");
}

TEST(TelemetryPolicy, ABadResourceKeepsNoneOfItsRules) {
  const TelemetryPolicy policy = TelemetryPolicy::FromResource(*ParseDocument(
      TasPolicy("dontschedule: {rules: [{metricname: t, operator: Equals}]}, evict: {}")));
  EXPECT_TRUE(policy.disabled());
  EXPECT_EQ(policy.Id(), "default/cool");
  EXPECT_TRUE(policy.MetricNames().empty());
}

}  // namespace
}  // namespace hotconf::scheduling
