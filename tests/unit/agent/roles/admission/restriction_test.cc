#include "agent/roles/admission/restriction.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <utility>

#include "base/core/json.h"

namespace hotconf::admission {
namespace {

using testing::HasSubstr;

const Toleration kAnyA{.key = "a", .op = "Exists"};
const Toleration kAIsV{.key = "a", .op = "Equal", .value = "v"};
const Toleration kAnyB{.key = "b", .op = "Exists"};
const Toleration kEverything{.op = "Exists"};
const Toleration kPressure{"node.kubernetes.io/memory-pressure", "Exists", "", "NoSchedule"};

Toleration Lasting(int64_t seconds) { return {"a", "Exists", "", "NoExecute", seconds}; }

Json AsJson(const Tolerations& tolerations) {
  Json list = Json::array();
  for (const Toleration& toleration : tolerations) {
    std::string text;
    AppendJson(text, toleration);
    list.push_back(Json::parse(text));
  }
  return list;
}

PodReview Asking(Webhook webhook, Operation operation, Pod pod) {
  return {webhook, {.operation = operation}, std::move(pod)};
}

ClusterLists Cluster(Tolerations defaults, Tolerations whitelist) {
  ClusterLists lists;
  lists.defaults = std::move(defaults);
  lists.whitelist = std::move(whitelist);
  return lists;
}

NamespaceLists Annotated(std::string_view annotation, std::string_view value) {
  const Json object = {
      {"metadata",
       {{"name", "shop"},
        {"annotations", {{"scheduler.alpha.kubernetes.io/" + std::string(annotation), value}}}}}};
  kube::JsonParser parser;
  return DecodeNamespace(*parser.Parse(object.dump()));
}

std::string DenialOf(const Answer& answer) {
  return answer.denial ? std::to_string(answer.denial->code) + " " + answer.denial->message : "";
}

TEST(Covers, FollowsKubernetes) {
  const Toleration implicit{.key = "a", .value = "v"};
  const struct {
    std::string_view name;
    Toleration wide, narrow;
    bool covers;
  } cases[] = {
      {"identical, however odd", {.op = "Bogus"}, {.op = "Bogus"}, true},
      {"Exists", kAnyA, kAIsV, true},
      {"Equal", kAIsV, kAnyA, false},
      {"another key", kAnyB, kAIsV, false},
      {"no key", kEverything, Lasting(5), true},
      {"no key, but Equal", {.op = "Equal", .value = "v"}, kAIsV, false},
      {"omitted operator, wide", implicit, kAIsV, true},
      {"omitted operator, narrow", kAIsV, implicit, false},
      {"an effect", {"a", "Exists", "", "NoSchedule"}, kAnyA, false},
      {"longer", Lasting(60), Lasting(10), true},
      {"shorter", Lasting(0), Lasting(10), false},
      {"for ever", Lasting(60), {"a", "Exists", "", "NoExecute"}, false},
  };
  for (const auto& test : cases)
    EXPECT_EQ(Covers(test.wide, test.narrow), test.covers) << test.name;
}

TEST(Restrict, PatchesThePodToTheMerge) {
  const struct {
    std::string_view name;
    Operation operation;
    bool best_effort;
    Tolerations own, defaults, result;
  } cases[] = {
      {"first ones", Operation::kCreate, false, {}, {kAnyA}, {kAnyA, kPressure}},
      {"no extras keep duplicates", Operation::kCreate, true, {kAnyA, kAnyA}, {}, {kAnyA, kAnyA}},
      {"extras drop duplicates", Operation::kCreate, true, {kAnyA, kAnyA}, {kAnyB}, {kAnyA, kAnyB}},
      {"a default replaces its own",
       Operation::kCreate,
       true,
       {kAIsV, kAnyB, Lasting(1)},
       {kAnyA},
       {kAnyB, kAnyA}},
      {"a catch-all", Operation::kCreate, false, {kAnyA, kEverything}, {kAnyB}, {kEverything}},
      {"an update takes no defaults", Operation::kUpdate, true, {}, {kAnyA}, {}},
      {"an update only appends",
       Operation::kUpdate,
       false,
       {kAIsV, kAnyA},
       {},
       {kAIsV, kAnyA, kPressure}},
      {"an update that is covered",
       Operation::kUpdate,
       false,
       {kAnyA, kEverything},
       {},
       {kAnyA, kEverything}},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.name);
    const Pod pod{.best_effort = test.best_effort, .tolerations = test.own};
    const Answer answer =
        Restrict(Asking(Webhook::kMutate, test.operation, pod), Cluster(test.defaults, {}), {}, 10);
    EXPECT_EQ(DenialOf(answer), "");
    EXPECT_EQ(answer.patch.empty(), test.own == test.result);
    if (answer.patch.empty()) continue;
    Json object = {{"spec", Json::object()}};
    if (!test.own.empty()) object["spec"]["tolerations"] = AsJson(test.own);
    EXPECT_EQ(object.patch(Json::parse(answer.patch))["spec"]["tolerations"], AsJson(test.result));
  }
}

TEST(Restrict, ChecksAgainstTheNamespaceWhitelistOrElseTheClusters) {
  const std::string conflict =
      "403 pod tolerations (possibly merged with namespace default tolerations) conflict with its ";
  const PodReview request =
      Asking(Webhook::kValidate, Operation::kUpdate, {.tolerations = {kAIsV}});
  const ClusterLists cluster = Cluster({}, {kAnyB});
  const Answer denied = Restrict(request, cluster, {}, 10);
  EXPECT_EQ(DenialOf(denied), conflict + "cluster whitelist");
  EXPECT_THAT(denied.warnings, testing::ElementsAre(HasSubstr(R"({"key":"a","operator":"Equal")")));

  const auto under = [&](std::string_view value) {
    return DenialOf(Restrict(request, cluster, Annotated("tolerationsWhitelist", value), 10));
  };
  for (const char* allowing :
       {"", "[]", " null ", R"([{"KEY":"a","Operator":"Exists","x":[1]}])"}) {
    EXPECT_EQ(under(allowing), "") << allowing;
  }
  EXPECT_EQ(under("[null]"), conflict + "namespace whitelist");
  for (const char* bad :
       {" ", "{}", "- key: a", "[1]", R"([{"key":1}])", R"([{"tolerationSeconds":1.0}])"}) {
    EXPECT_THAT(under(bad), testing::StartsWith("500 annotation scheduler.alpha.kubernetes.io/"
                                                "tolerationsWhitelist of namespace \"shop\""))
        << bad;
  }
}

TEST(Restrict, ChecksWhatItAddsToo) {
  const PodReview request = Asking(Webhook::kMutate, Operation::kCreate, {.best_effort = false});
  EXPECT_NE(DenialOf(Restrict(request, Cluster({kAnyA}, {kAnyA}), {}, 10)), "");
  EXPECT_NE(DenialOf(Restrict(request, Cluster({kAnyA}, {kPressure}), {}, 10)), "");
  EXPECT_EQ(DenialOf(Restrict(request, Cluster({kAnyA}, {kAnyA, kPressure}), {}, 10)), "");
}

TEST(Restrict, MindsABadAnnotationOnlyWhenItIsNeeded) {
  const NamespaceLists bad_defaults = Annotated("defaultTolerations", "{");
  const PodReview create = Asking(Webhook::kMutate, Operation::kCreate, {});
  const PodReview update = Asking(Webhook::kMutate, Operation::kUpdate, {.tolerations = {kAnyA}});
  EXPECT_THAT(DenialOf(Restrict(create, {}, bad_defaults, 10)), HasSubstr("defaultTolerations"));
  EXPECT_EQ(DenialOf(Restrict(update, {}, bad_defaults, 10)), "");
  EXPECT_EQ(DenialOf(Restrict(create, {}, Annotated("tolerationsWhitelist", "{"), 10)), "");
  EXPECT_FALSE(
      Asking(Webhook::kValidate, Operation::kCreate, {.best_effort = false}).needs_namespace());
}

TEST(Restrict, DeniesMoreTolerationsThanTheLimit) {
  const PodReview request = Asking(Webhook::kMutate, Operation::kCreate, {.tolerations = {kAnyA}});
  EXPECT_EQ(DenialOf(Restrict(request, Cluster({kAnyB}, {}), {}, 2)), "");
  EXPECT_THAT(DenialOf(Restrict(request, Cluster({kAnyB}, {}), {}, 1)),
              HasSubstr("admission.limits.tolerations"));
}

}  // namespace
}  // namespace hotconf::admission
