#include "agent/roles/debugger/role/pod_explanation.h"

#include <gtest/gtest.h>

#include "base/core/json.h"

namespace hotconf::debugger {
namespace {

using std::chrono::seconds;

constexpr WallTime kMoment{seconds(1'800'000'000)};

constexpr std::string_view kCoolSpot = R"(
apiVersion: hotconf/v1
kind: NodePolicy
metadata: {name: spot}
spec:
  require: {matchLabels: {pool: spot}}
  prefer: [{weight: 3, nodeSelector: {matchLabels: {zone: a}}}, {weight: 1, nodeSelector: {}}]
---
apiVersion: hotconf/v1
kind: NodePolicy
metadata: {name: trial}
spec: {mode: audit, require: {matchLabels: {zone: a}}}
---
apiVersion: hotconf/v1
kind: NodePolicy
metadata: {name: for-others}
spec: {namespaces: [lab], require: {matchLabels: {pool: lab}}}
---
apiVersion: telemetry.intel.com/v1alpha1
kind: TASPolicy
metadata: {name: cool, namespace: shop}
spec:
  strategies:
    dontschedule: {rules: [{metricname: temp, operator: GreaterThan, target: 85}]}
    scheduleonmetric: {rules: [{metricname: temp, operator: LessThan}]}
)";

PodExplanation ExplainUnder(std::string_view policy_text, const Labels& pod_labels) {
  const auto node = [](std::string_view name, const Labels& labels) {
    return std::make_shared<const scheduling::KnownNode>(name, labels);
  };
  telemetry::MetricTable metrics;
  metrics.series["temp"] = std::make_shared<const telemetry::Series>(
      telemetry::Series{{"hot", {Quantity(90), kMoment}},
                        {"mild", {Quantity(50), kMoment - seconds(5)}},
                        {"forgotten", {Quantity(99), kMoment - seconds(600)}}});
  const scheduling::ClusterView cluster{
      .nodes = std::make_shared<const scheduling::NodeIndex>(scheduling::NodeIndex::Nodes{
          node("hot", {{"zone", "a"}}), node("forgotten", {{"pool", "spot"}}),
          node("mild", {{"pool", "spot"}, {"zone", "a"}})}),
      .metrics = std::make_shared<const telemetry::MetricTable>(metrics)};
  Findings findings;
  const scheduling::Policies policies = scheduling::CompilePolicies(policy_text, {}, findings);
  EXPECT_EQ(ToString(findings.errors), "");
  return ExplainPod({.ns = "shop", .name = "job", .labels = pod_labels}, policies, cluster,
                    kMoment);
}

TEST(ExplainPod, GivesThePoliciesEveryObjectionThePartsOfEachScoreAndTheMetrics) {
  const Json reply = ToReply(ExplainUnder(kCoolSpot, {{"telemetry-policy", "cool"}}));
  EXPECT_EQ(reply["policies"], ToJson(*ParseDocument(R"(
    - {kind: NodePolicy, name: spot, mode: enforce}
    - {kind: NodePolicy, name: trial, mode: audit}
    - {kind: TASPolicy, namespace: shop, name: cool, mode: enforce}
  )")));
  EXPECT_EQ(reply["nodes"], ToJson(*ParseDocument(R"(
    - name: mild
      passes: true
      score: 10
      scoreParts: {preference: 10, matchedWeight: 4, allWeight: 4, telemetry: 10}
      metrics: {temp: {value: "50", ageSeconds: 5, expired: false}}
    - name: forgotten
      passes: true
      score: 1
      scoreParts: {preference: 2, matchedWeight: 1, allWeight: 4}
      objections: [{policy: NodePolicy trial, reason: NodePolicy trial requires zone=a, audit: true}]
      metrics: {temp: {value: "99", ageSeconds: 600, expired: true}}
    - name: hot
      passes: false
      reason: NodePolicy spot requires pool=spot
      objections:
        - {policy: NodePolicy spot, reason: NodePolicy spot requires pool=spot, audit: false}
        - policy: TASPolicy shop/cool
          reason: "Node violates TASPolicy shop/cool: temp GreaterThan 85"
          audit: false
      metrics: {temp: {value: "90", ageSeconds: 0, expired: false}}
  )")));
}

TEST(ExplainPod, FailsEveryNodeForATelemetryPolicyThatDoesNotExist) {
  const PodExplanation explanation = ExplainUnder("", {{"telemetry-policy", "gone"}});
  ASSERT_EQ(explanation.nodes.size(), 3);
  for (const NodeVerdict& node : explanation.nodes) {
    EXPECT_TRUE(node.refusal.starts_with("TASPolicy shop/gone does not exist")) << node.refusal;
  }
}

TEST(NodeChanges, ListOnlyTheNodesThatAnEditAffects) {
  const PodExplanation before = ExplainUnder("", {});
  const PodExplanation after = ExplainUnder(
      "{apiVersion: hotconf/v1, kind: NodePolicy, metadata: {name: spot},"
      " spec: {require: {matchLabels: {pool: spot}}}}",
      {});
  EXPECT_EQ(ToJson(Changes(before, after)), ToJson(*ParseDocument(R"(
    - name: hot
      before: {passes: true}
      after: {passes: false, reason: NodePolicy spot requires pool=spot}
  )")));
}

}  // namespace
}  // namespace hotconf::debugger
