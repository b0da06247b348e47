#include "agent/roles/extender/label_plan.h"

#include <gtest/gtest.h>

#include "../scheduling/world.h"
#include "base/core/json.h"

namespace hotconf::extender {
namespace {

using scheduling::TasPolicy;
using scheduling::World;

constexpr const char* kHeat = "telemetry.aware.scheduling.cool/heat";
constexpr const char* kFan = "telemetry.aware.scheduling.cool/fan";
constexpr const char* kDeschedule = "deschedule: {rules: [{metricname: t, operator: GreaterThan}]}";

// The `metadata` of each patch, by node.
Json PlanOf(const World& world) {
  Json plan = Json::object();
  for (const NodePatch& patch : PlanLabels(world.policies, world.cluster, world.now)) {
    plan[patch.node->name()] = Json::parse(patch.body).at("metadata");
  }
  return plan;
}

std::string TwoRules(const std::string& op, const std::string& target) {
  const std::string rest = ", operator: " + op + ", target: " + target + ", labels: ";
  return TasPolicy("labeling: {rules: [{metricname: t" + rest +
                   "[heat=t, fan=on]}, {metricname: u" + rest + "[heat=u]}]}");
}

TEST(PlanLabels, DeschedulePatchesOnlyWhatDiffersAndOnlyItsOwnLabel) {
  World world(TasPolicy(kDeschedule));
  world.AddNode("hot");
  world.AddNode("hot-and-marked", {{"cool", "violating"}}, "cool");
  world.AddNode("hot-and-foreign", {{"cool", "water"}});
  world.AddNode("cooled", {{"cool", "violating"}}, "cool");
  world.AddNode("foreign", {{"cool", "water"}, {"other", "violating"}});
  world.SetMetric("t", {{"hot", "1"}, {"hot-and-marked", "1"}, {"hot-and-foreign", "1"}});
  EXPECT_EQ(PlanOf(world), Json::parse(R"({
    "hot": {"labels": {"cool": "violating"}, "annotations": {"hotconf/deschedule-labels": "cool"}},
    "cooled": {"labels": {"cool": null}, "annotations": {"hotconf/deschedule-labels": null}}})"));
}

TEST(PlanLabels, ANewerPolicyOfTheSameNameWritesNothing) {
  const auto resource = [](const std::string& ns, const std::string& year, const std::string& op) {
    const std::string yaml = TasPolicy(
        "deschedule: {rules: [{metricname: t, operator: " + op + "}]}",
        "name: cool, namespace: " + ns + ", creationTimestamp: '" + year + "-01-01T00:00:00Z'");
    return std::make_shared<const scheduling::TelemetryPolicy>(
        scheduling::TelemetryPolicy::FromResource(*ParseDocument(yaml)));
  };
  World world("");
  world.cluster.resources = std::make_shared<const scheduling::ClusterView::Resources>(
      scheduling::ClusterView::Resources{{"a/cool", resource("a", "2021", "LessThan")},
                                         {"z/cool", resource("z", "2020", "GreaterThan")}});
  world.AddNode("hot");
  world.AddNode("cold");
  world.SetMetric("t", {{"hot", "1"}, {"cold", "-1"}});
  EXPECT_TRUE(PlanOf(world).contains("hot"));
  EXPECT_FALSE(PlanOf(world).contains("cold"));
}

TEST(PlanLabels, TheFurthestValueWinsEachKeyAndThenTheEarliestRule) {
  const struct {
    std::string op, target, t, u, winner;
  } cases[] = {{"GreaterThan", "0", "1", "2", "u"},
               {"GreaterThan", "0", "2", "1", "t"},
               {"LessThan", "9", "2", "1", "u"},
               {"LessThan", "9", "1", "1", "t"},
               {"Equals", "1", "1", "1", "t"}};
  for (const auto& test : cases) {
    World world(TwoRules(test.op, test.target));
    world.AddNode("n", {{kHeat, "old"}});
    world.SetMetric("t", {{"n", test.t}});
    world.SetMetric("u", {{"n", test.u}});
    EXPECT_EQ(PlanOf(world)["n"]["labels"], Json({{kHeat, test.winner}, {kFan, "on"}})) << test.op;
  }
}

TEST(PlanLabels, RemovesTheLabelsOfAStrategyOrPolicyThatIsGoneOrUnderAudit) {
  for (const std::string& yaml :
       {std::string(), TasPolicy(""),
        TasPolicy(kDeschedule, "name: cool, annotations: {hotconf/mode: audit}")}) {
    World world(yaml);
    world.SetMetric("t", {{"n", "1"}});
    EXPECT_FALSE(HasLabelWork(world.policies, world.cluster));
    world.AddNode("n", {{"cool", "violating"}, {kHeat, "high"}, {"pool", "a"}}, "cool");
    EXPECT_TRUE(HasLabelWork(world.policies, world.cluster));
    EXPECT_EQ(PlanOf(world)["n"]["labels"], Json({{"cool", nullptr}, {kHeat, nullptr}}));
  }
}

TEST(PlanLabels, LeavesLabelsAloneUntilTheirMetricHasComeOrIsOverdue) {
  World world(TasPolicy(std::string(kDeschedule) +
                        ", labeling: {rules: [{metricname: t, operator: Equals}]}"));
  world.AddNode("n", {{"cool", "violating"}, {kHeat, "high"}}, "cool");
  EXPECT_EQ(PlanOf(world), Json::object());
  world.cluster.metrics =
      std::make_shared<const telemetry::MetricTable>(telemetry::MetricTable{.overdue = {"t"}});
  EXPECT_EQ(PlanOf(world)["n"]["labels"], Json({{"cool", nullptr}, {kHeat, nullptr}}));
}

}  // namespace
}  // namespace hotconf::extender
