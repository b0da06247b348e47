#include "agent/roles/scheduling/evaluation.h"

#include <gmock/gmock.h>

#include "base/document/document.h"
#include "world.h"

namespace hotconf::scheduling {
namespace {

using ::testing::ElementsAre;
using ::testing::StartsWith;

constexpr int kLeftOut = -1;

Pod CoolPod() { return {.labels = {{"telemetry-policy", "cool"}}}; }

// Empty if the node passes.
std::string ReasonFor(const World& world, const Pod& pod, std::string_view node) {
  const Evaluation evaluation = world.Evaluate(pod);
  std::vector<Objection> objections;
  evaluation.Judge(world.cluster.nodes->Find(node), objections);
  const Objection* refusal = Refusal(objections);
  return refusal != nullptr ? std::string(refusal->reason) : "";
}

std::vector<int> Totals(const World& world, const Pod& pod) {
  std::vector<int> totals;
  for (const Score& score : world.Evaluate(pod).Prioritize(world.cluster.nodes->Candidates())) {
    totals.push_back(score.total.value_or(kLeftOut));
  }
  return totals;
}

std::string RankBy(const std::string& op, const std::string& metadata = "name: cool") {
  return TasPolicy("scheduleonmetric: {rules: [{metricname: t, operator: " + op +
                       ", target: 2}, {metricname: other, operator: LessThan}]}",
                   metadata);
}

TEST(Filter, ANodeMustSatisfyEveryPolicyThatSelectsThePod) {
  World world(LabelPolicy("spot",
                          "podSelector: {matchLabels: {tier: batch}}, "
                          "require: {matchLabels: {pool: spot}}") +
              LabelPolicy("shop", "namespaces: [shop], require: {matchLabels: {zone: a}}"));
  world.AddNode("n", {{"pool", "spot"}});
  world.AddNode("bare");
  const Labels batch = {{"tier", "batch"}};
  EXPECT_EQ(ReasonFor(world, {}, "bare"), "");
  EXPECT_EQ(ReasonFor(world, {.labels = batch}, "bare"), "NodePolicy spot requires pool=spot");
  EXPECT_EQ(ReasonFor(world, {.labels = batch}, "n"), "");
  EXPECT_EQ(ReasonFor(world, {.ns = "shop", .labels = batch}, "n"),
            "NodePolicy shop requires zone=a");
  EXPECT_EQ(ReasonFor(world, {.labels = batch}, "new"), "not in hotconf's Node cache");
  EXPECT_EQ(ReasonFor(world, {}, "new"), "");
}

TEST(Filter, ComparesStrictlyAndExactly) {
  const struct {
    std::string op, value;
    bool fires;
  } cases[] = {{"GreaterThan", "85001m", true},    {"GreaterThan", "85000m", false},
               {"LessThan", "84999999999n", true}, {"LessThan", "85", false},
               {"Equals", "85000m", true},         {"Equals", "85001m", false}};
  for (const auto& test : cases) {
    World world(TasPolicy(
        "dontschedule: {rules: [{metricname: t, target: 85, operator: " + test.op + "}]}"));
    world.SetMetric("t", {{"n", test.value}});
    EXPECT_EQ(ReasonFor(world, CoolPod(), "n"),
              test.fires ? "Node violates TASPolicy default/cool: t " + test.op + " 85" : "");
    EXPECT_EQ(ReasonFor(world, CoolPod(), "no-value"), "");
  }
}

TEST(Filter, AMissingMetricSavesANodeUnderAllOf) {
  const std::string rules =
      "rules: [{metricname: t, operator: GreaterThan}, {metricname: u, operator: LessThan}]}";
  World any(TasPolicy("dontschedule: {" + rules));
  World all(TasPolicy("dontschedule: {logicalOperator: allOf, " + rules));
  for (World* world : {&any, &all}) {
    world->SetMetric("t", {{"both", "1"}, {"one", "1"}});
    world->SetMetric("u", {{"both", "-1"}});
  }
  EXPECT_NE(ReasonFor(any, CoolPod(), "one"), "");
  EXPECT_EQ(ReasonFor(all, CoolPod(), "one"), "");
  EXPECT_EQ(ReasonFor(all, CoolPod(), "both"),
            "Node violates TASPolicy default/cool: t GreaterThan 0 and u LessThan 0");
  const World none(TasPolicy("dontschedule: {logicalOperator: allOf, rules: []}"));
  EXPECT_EQ(ReasonFor(none, CoolPod(), "both"), "");
}

TEST(Filter, AnOldValueCountsAsMissing) {
  World world(TasPolicy("dontschedule: {rules: [{metricname: t, operator: GreaterThan}]}"));
  world.AddNode("n");
  world.SetMetric("t", {{"n", "1"}});
  world.now += world.cluster.metrics->max_age;
  EXPECT_NE(ReasonFor(world, CoolPod(), "n"), "");
  world.now += std::chrono::nanoseconds(1);
  EXPECT_EQ(ReasonFor(world, CoolPod(), "n"), "");
  const Evaluation evaluation = world.Evaluate(CoolPod());
  EXPECT_TRUE(evaluation.Explain(world.cluster.nodes->Candidates()).at(0).readings.at(0).expired);
}

TEST(Filter, LooksForThePolicyInThePodsNamespaceAndInTheEntryFirst) {
  World world(TasPolicy(""));
  ClusterView::Resources resources;
  for (const std::string ns : {"default", "broken"}) {
    resources[ns + "/cool"] = std::make_shared<const TelemetryPolicy>(TelemetryPolicy::FromResource(
        *ParseDocument(TasPolicy("evict: {}", "name: cool, namespace: " + ns))));
  }
  world.cluster.resources = std::make_shared<const ClusterView::Resources>(resources);
  Pod pod = CoolPod();
  EXPECT_EQ(ReasonFor(world, pod, "n"), "");
  pod.ns = "broken";
  EXPECT_THAT(ReasonFor(world, pod, "n"), StartsWith("TASPolicy broken/cool is disabled: "));
  pod.ns = "other";
  EXPECT_EQ(ReasonFor(world, pod, "n"), "TASPolicy other/cool does not exist");
}

TEST(Prioritize, SharesTenPointsOverTheWeightsOfAllPolicies) {
  World world(LabelPolicy("a", "prefer: [{weight: 2, nodeSelector: {matchLabels: {zone: a}}}]") +
              LabelPolicy("b", "prefer: [{weight: 1, nodeSelector: {matchLabels: {ssd: y}}}]"));
  world.AddNode("both", {{"zone", "a"}, {"ssd", "y"}});
  world.AddNode("zone", {{"zone", "a"}});
  world.AddNode("ssd", {{"ssd", "y"}});
  world.AddNode("bare");
  EXPECT_THAT(Totals(world, {}), ElementsAre(10, 6, 3, 0));
  world.policies = World(LabelPolicy("no-weights", "")).policies;
  EXPECT_THAT(Totals(world, {}), ElementsAre(0, 0, 0, 0));
}

TEST(Prioritize, RanksByTheFirstRuleAndThenByName) {
  const std::pair<std::string, std::vector<int>> cases[] = {{"LessThan", {8, 9, 10, kLeftOut}},
                                                            {"GreaterThan", {9, 10, 8, kLeftOut}},
                                                            {"Equals", {9, 10, 8, kLeftOut}}};
  for (const auto& [op, totals] : cases) {
    World world(RankBy(op));
    for (const char* name : {"b", "a", "c", "no-value"}) world.AddNode(name);
    world.SetMetric("t", {{"a", "5"}, {"b", "5000m"}, {"c", "2"}, {"not-offered", "1"}});
    EXPECT_EQ(Totals(world, CoolPod()), totals) << op;
  }
}

TEST(Prioritize, NeverGoesBelowZero) {
  World world(RankBy("GreaterThan"));
  std::map<std::string, std::string> values;
  for (int i = 0; i < 13; ++i) {
    world.AddNode(std::to_string(i));
    values[std::to_string(i)] = std::to_string(i);
  }
  world.SetMetric("t", values);
  EXPECT_THAT(Totals(world, CoolPod()), ElementsAre(0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
}

TEST(Prioritize, TakesTheMeanWhenBothKindsScore) {
  World world(RankBy("LessThan") +
              LabelPolicy("a", "prefer: [{weight: 1, nodeSelector: {matchLabels: {zone: a}}}]"));
  world.AddNode("coolest");
  world.AddNode("preferred", {{"zone", "a"}});
  world.AddNode("no-value", {{"zone", "a"}});
  EXPECT_THAT(Totals(world, CoolPod()), ElementsAre(0, 10, 10));
  world.SetMetric("t", {{"coolest", "1"}, {"preferred", "2"}});
  EXPECT_THAT(Totals(world, CoolPod()), ElementsAre(5, 9, 5));
}

TEST(Audit, ObjectsButNeitherRefusesNorScores) {
  World world(TasPolicy("dontschedule: {rules: [{metricname: t, operator: GreaterThan}]}, "
                        "scheduleonmetric: {rules: [{metricname: t, operator: LessThan}]}",
                        "name: cool, annotations: {hotconf/mode: audit}") +
              LabelPolicy("a",
                          "mode: audit, require: {matchLabels: {pool: spot}}, "
                          "prefer: [{weight: 1, nodeSelector: {}}]"));
  world.AddNode("n");
  world.SetMetric("t", {{"n", "1"}});
  const Evaluation evaluation = world.Evaluate(CoolPod());
  const NodeExplanation node = evaluation.Explain(world.cluster.nodes->Candidates()).at(0);
  EXPECT_EQ(node.objections.size(), 2);
  EXPECT_TRUE(node.passes());
  EXPECT_EQ(node.score.total, std::nullopt);
  EXPECT_EQ(ReasonFor(world, CoolPod(), "not-cached"), "");
}

TEST(Explain, RanksOnlyTheNodesThatPassBothFilters) {
  World world(RankBy("LessThan") + LabelPolicy("a", "require: {matchLabels: {pool: spot}}"));
  world.AddNode("refused");
  world.AddNode("passed", {{"pool", "spot"}});
  world.SetMetric("t", {{"refused", "1"}, {"passed", "2"}});
  const Evaluation evaluation = world.Evaluate(CoolPod());
  const auto nodes = evaluation.Explain(world.cluster.nodes->Candidates());
  EXPECT_EQ(nodes.at(0).score.total, std::nullopt);
  EXPECT_EQ(nodes.at(1).score.total, 10);
}

}  // namespace
}  // namespace hotconf::scheduling
