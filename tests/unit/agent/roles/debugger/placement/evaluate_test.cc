#include "agent/roles/debugger/placement/evaluate.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "agent/roles/debugger/placement/outcome.h"
#include "agent/roles/debugger/placement/placement.h"
#include "base/core/json.h"

namespace hotconf::placement {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kFleet = R"(
- kind: ManagedClusterSet
  metadata: {name: prod}
  spec: {clusterSelector: {selectorType: LabelSelector, labelSelector: {matchLabels: {env: prod}}}}
- {kind: ManagedClusterSet, metadata: {name: lab}}
- {kind: ManagedClusterSetBinding, metadata: {name: prod, namespace: shop}}
- {kind: ManagedClusterSetBinding, metadata: {name: lab, namespace: shop}}
- kind: ManagedCluster
  metadata: {name: oslo, labels: {env: prod, tier: gold}}
  status: {clusterClaims: [{name: cloud, value: aws}]}
- kind: ManagedCluster
  metadata: {name: rome, labels: {env: prod, tier: gold}}
  spec: {taints: [{key: drain, value: now, effect: NoSelect, timeAdded: "2026-03-01T11:00:00Z"}]}
- {kind: ManagedCluster, metadata: {name: lima, labels: {env: prod, tier: tin}}}
- kind: ManagedCluster
  metadata: {name: kyiv, labels: {env: prod}, deletionTimestamp: "2026-03-01T11:00:00Z"}
- kind: ManagedCluster
  metadata: {name: bench, labels: {cluster.open-cluster-management.io/clusterset: lab}}
- {kind: ManagedCluster, metadata: {name: of-another-tenant}}
)";

Placement PlacementWith(const std::string& spec, const std::string& ns = "shop") {
  Errors errors;
  const Node node = *ParseDocument("metadata: {name: web, namespace: " + ns + "}\nspec: " + spec);
  Placement placement = Placement::Read(Reader(node, errors));
  EXPECT_EQ(ToString(errors), "");
  return placement;
}

Result<Explanation> Explain(const Placement& placement, const std::string& more_objects = "") {
  Errors errors;
  Hub hub;
  const Node objects = *ParseDocument(std::string(kFleet) + more_objects);
  for (const Reader& item : Reader(objects, errors).Items()) hub.Add(item["kind"].Text(), item);
  EXPECT_EQ(ToString(errors), "");
  return Evaluate(placement, hub, ParseTime("2026-03-01T12:00:00Z").value());
}

Json ReplyTo(const std::string& spec, const std::string& ns = "shop") {
  const Placement placement = PlacementWith(spec, ns);
  return Json::parse(ToReply(placement, *Explain(placement)));
}

std::string Requiring(const std::string& selector) {
  return "{predicates: [{requiredClusterSelector: " + selector + "}]}";
}

std::string RequiringLabel(const std::string& expression) {
  return Requiring("{labelSelector: {matchExpressions: [" + expression + "]}}");
}

std::string Scoring(const std::string& entries) {
  return "{prioritizerPolicy: {mode: Exact, configurations: [" + entries + "]}}";
}

TEST(Evaluate, StopsAtAMisconfigurationAndKeepsTheFinishedFilters) {
  const struct {
    std::string spec;
    size_t filters;
    std::string_view reason;
  } cases[] = {
      {RequiringLabel("{key: a, operator: Gt, values: ['1']}"), 0,
       R"("Gt" is not a valid label selector operator)"},
      {Requiring("{claimSelector: {matchExpressions: [{key: a, operator: in}]}}"), 0,
       R"("in" is not a valid label selector operator)"},
      {RequiringLabel("{key: a, operator: In}"), 0, "must not be empty"},
      {RequiringLabel("{key: a, operator: Exists, values: [x]}"), 0, "must be empty"},
      {RequiringLabel("{key: 'a b', operator: Exists}"), 0, "a b"},
      {Requiring("{celSelector: {celExpressions: ['true']}}"), 0, "celSelector is unsupported"},
      {"{predicates: [{}, {requiredClusterSelector: {celSelector: {celExpressions: [x]}}}]}", 0,
       "celSelector is unsupported"},
      {"{tolerations: [{value: x}]}", 1, "If the key is empty, operator must be Exists."},
      {"{tolerations: [{operator: Exists, value: x}]}", 1,
       "If the operator is Exists, the value should be empty."},
      {"{prioritizerPolicy: {mode: Blend}}", 2, "incorrect prioritizer policy mode: Blend"},
      {Scoring("{weight: 0}"), 2, "scoreCoordinate field is required"},
      {Scoring("{scoreCoordinate: {builtIn: Luck}}"), 2, "incorrect builtin prioritizer: Luck"},
      {Scoring("{scoreCoordinate: {type: AddOn}}"), 2, "addOn should not be empty"},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.spec);
    const Json reply = ReplyTo(test.spec);
    EXPECT_THAT(JsonText(reply, {"error"}), HasSubstr(test.reason));
    EXPECT_EQ(JsonAt(reply, {"filteredPipelineResults"}).size(), test.filters);
    for (const char* member : {"prioritizeResults", "aggregatedScores", "selectedClusters"}) {
      EXPECT_FALSE(reply.contains(member)) << member;
    }
  }
}

TEST(Evaluate, DoesNotMindWhatIsSwitchedOff) {
  for (const std::string& spec : {Scoring("{scoreCoordinate: {builtIn: Luck}, weight: 0}"),
                                  Scoring("{scoreCoordinate: {type: AddOn}, weight: 0}"),
                                  Requiring("{celSelector: {celExpressions: []}}")}) {
    EXPECT_EQ(ReplyTo(spec)["selectedClusters"], Json({"bench", "lima", "oslo"})) << spec;
  }
}

TEST(Evaluate, SaysWhyEachClusterFellOutButNamesNoneOfAnotherTenant) {
  const Json reply = ReplyTo(R"(
    clusterSets: [prod]
    predicates:
      - requiredClusterSelector: {labelSelector: {matchLabels: {tier: gold}}}
      - requiredClusterSelector: {claimSelector: {matchExpressions: [{key: gpu, operator: Exists}]}}
  )");
  EXPECT_EQ(reply["rejectedClusters"], ToJson(*ParseDocument(R"(
    - {clusterName: bench, stage: ClusterSet, reason: "spec.clusterSets does not name its set, lab"}
    - {clusterName: kyiv, stage: ClusterSet, reason: it is being deleted}
    - clusterName: lima
      stage: Predicate
      reason: predicates[0] needs label tier=gold (has tier=tin);
        predicates[1] needs claim gpu (has no gpu)
    - {clusterName: rome, stage: TaintToleration, reason: "taint drain=now:NoSelect is not tolerated"}
  )")));
  EXPECT_EQ(reply["selectedClusters"], Json({"oslo"}));
}

TEST(Evaluate, CountsTolerationSecondsWithoutOverflow) {
  const auto rome = [](const std::string& seconds) {
    const auto outcomes = Outcomes(*Explain(
        PlacementWith("{tolerations: [{operator: Exists, tolerationSeconds: " + seconds + "}]}")));
    return *std::ranges::find(outcomes, "rome", &Outcome::cluster);
  };
  EXPECT_EQ(rome("9223372036854775807").verdict, "selected");
  EXPECT_EQ(rome("3601").verdict, "selected");
  EXPECT_THAT(rome("3600").reason, HasSubstr("has outlasted tolerationSeconds"));
  EXPECT_EQ(rome("-9223372036854775808").verdict, "rejected");
}

TEST(Evaluate, FailsOnABadSetOnlyIfThePlacementMayUseIt) {
  const std::string odd =
      "- {kind: ManagedClusterSet, metadata: {name: odd}, spec: {clusterSelector: {selectorType: "
      "Dice}}}\n- {kind: ManagedClusterSetBinding, metadata: {name: odd, namespace: shop}}\n";
  const Result<Explanation> all = Explain(PlacementWith("{}"), odd);
  ASSERT_FALSE(all.ok());
  EXPECT_EQ(all.error().message,
            R"(failed to get clusters from ClusterSet "odd": selectorType is not right: Dice)");
  EXPECT_TRUE(Explain(PlacementWith("{clusterSets: [prod]}"), odd).ok());
}

TEST(Evaluate, WarnsOfWhatWouldOtherwisePassUnnoticed) {
  const auto warnings = [](const std::string& spec, const std::string& ns = "shop") {
    return ReplyTo(spec, ns).value("warnings", std::vector<std::string>());
  };
  EXPECT_THAT(warnings("{spreadPolicy: {spreadConstraints: []}}"), ElementsAre());
  EXPECT_THAT(warnings("{predicate: []}"), ElementsAre(HasSubstr(R"(is "predicates")")));
  EXPECT_THAT(warnings("{clusterSets: [prod, prd]}"), ElementsAre(HasSubstr(R"("prd" is not)")));
  EXPECT_THAT(warnings(Requiring("{celSelector: {celExpressions: [x]}}"), "empty"),
              ElementsAre(HasSubstr("no ManagedClusterSetBinding"), HasSubstr("unsupported")));
}

TEST(Evaluate, SelectsNoneWhenAskedForNone) {
  const Json reply = ReplyTo("{numberOfClusters: 0}");
  EXPECT_EQ(reply["aggregatedScores"].size(), 3);
  EXPECT_FALSE(reply.contains("selectedClusters"));
}

TEST(Placement, GetsTheDefaultsOfTheCustomResource) {
  const Json reply = ReplyTo(Scoring("{scoreCoordinate: {builtIn: Balance}}"));
  EXPECT_EQ(reply["prioritizeResults"], Json::parse(R"([{"name": "Balance", "weight": 1,
      "scores": {"bench": 100, "lima": 100, "oslo": 100}}])"));
}

TEST(Placement, RefusesWhatCouldNotBeStored) {
  for (const std::string& spec : {std::string("{numberOfClusters: -1}"), Scoring("{weight: 11}"),
                                  std::string("{tolerations: {}}")}) {
    Errors errors;
    Placement::Read(Reader(*ParseDocument("spec: " + spec), errors));
    EXPECT_EQ(errors.size(), 1) << spec;
  }
}

TEST(CheckShape, FindsValuesOfTheWrongJsonType) {
  const struct {
    const char* json;
    std::string_view key;
  } cases[] = {
      {R"({"spec": {"numberOfClusters": "3"}})", "spec.numberOfClusters"},
      {R"({"spec": {"numberOfClusters": 1.5}})", "spec.numberOfClusters"},
      {R"({"metadata": {"labels": {"a": true}}})", "metadata.labels.a"},
      {R"({"spec": {"clusterSets": [{}]}})", "spec.clusterSets[0]"},
      {R"({"spec": {"predicates": [{"requiredClusterSelector": {"labelSelector": []}}]}})",
       "spec.predicates[0].requiredClusterSelector.labelSelector"},
      {"[]", ""},
  };
  for (const auto& test : cases) {
    const Errors errors = CheckShape(NodeFromJson(Json::parse(test.json))).errors;
    ASSERT_EQ(errors.size(), 1) << test.json;
    EXPECT_EQ(errors[0].key, test.key);
  }
}

TEST(Changes, ListsOnlyTheClustersThatAnEditAffects) {
  const Explanation before = *Explain(PlacementWith("{}"));
  const Explanation after =
      *Explain(PlacementWith("{numberOfClusters: 2, tolerations: [{operator: Exists}]}"));
  EXPECT_EQ(ToJson(Changes(before, after)), ToJson(*ParseDocument(R"(
    - clusterName: oslo
      before: {verdict: selected, score: 100}
      after: {verdict: spare, score: 100}
    - clusterName: rome
      before: {verdict: rejected, reason: "taint drain=now:NoSelect is not tolerated"}
      after: {verdict: spare, score: 100}
  )")));
  EXPECT_TRUE(Changes(after, after).empty());
}

}  // namespace
}  // namespace hotconf::placement
