#include "agent/roles/admission/review.h"

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <string_view>

#include "agent/roles/admission/review_parser.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "tests/unit/support/files.h"

namespace hotconf::admission {
namespace {

std::string CapturedReview() {
  return test::ReadProjectFile("tests/vectors/wire/admission-request.json");
}

http::Body BodyOf(std::string_view text) {
  http::Body body;
  EXPECT_TRUE(body.Append(text));
  return body;
}

// "malformed", "no pod", "BestEffort" or "other".
std::string ClassOf(std::string_view object) {
  Json review = Json::parse(CapturedReview());
  review["request"]["object"] = Json::parse(object);
  ReviewParser parser;
  EXPECT_TRUE(parser.Parse(BodyOf(review.dump())).ok());
  const Result<std::optional<Pod>> read = parser.ReadPod();
  if (!read.ok()) return "malformed";
  const std::optional<Pod>& pod = *read;
  if (!pod) return "no pod";
  return pod->best_effort ? "BestEffort" : "other";
}

TEST(ReviewParser, ReadsWhatTheApiServerSends) {
  ReviewParser parser;
  const Result<Review> review = parser.Parse(BodyOf(CapturedReview()));
  ASSERT_TRUE(review.ok()) << review.error().message;
  EXPECT_EQ(review->uid, "a8165d2a-0dd6-4587-8359-45c5b6d21dae");
  EXPECT_EQ(review->operation, Operation::kCreate);
  EXPECT_EQ(review->core_resource + " " + review->ns + " " + review->name, "pods default web");
  EXPECT_EQ(parser.OldObjectJson(), "");
  const Pod pod = parser.ReadPod()->value_or(Pod{});
  EXPECT_FALSE(pod.best_effort);
  EXPECT_EQ(pod.tolerations,
            (Tolerations{{"node.kubernetes.io/not-ready", "Exists", "", "NoExecute", 300},
                         {"node.kubernetes.io/unreachable", "Exists", "", "NoExecute", 300}}));
}

TEST(ReviewParser, KnowsASubresourceOrAnotherGroupFromPods) {
  for (const char* place : {"/request/subResource", "/request/resource/group"}) {
    Json review = Json::parse(CapturedReview());
    review[Json::json_pointer(place)] = "status";
    EXPECT_EQ(ReviewParser().Parse(BodyOf(review.dump()))->core_resource, "") << place;
  }
}

TEST(ReviewParser, RefusesWhatIsNoReview) {
  const std::string good = CapturedReview();
  for (const std::string& text : {std::string(), std::string("null"), std::string("{}"), good + "x",
                                  good.substr(0, good.size() / 2), std::string(5000, '[')}) {
    EXPECT_FALSE(ReviewParser().Parse(BodyOf(text)).ok()) << text;
  }
  for (const char* place : {"/kind", "/apiVersion", "/request", "/request/uid",
                            "/request/operation", "/request/resource", "/request/namespace"}) {
    Json review = Json::parse(good);
    review[Json::json_pointer(place)] = 7;
    EXPECT_FALSE(ReviewParser().Parse(BodyOf(review.dump())).ok()) << place;
  }
}

TEST(ReviewParser, TellsBestEffortAsKubernetesDoes) {
  const std::string asking = R"([{}, {"resources": {"limits": {"memory": "1"}}}])";
  const struct {
    std::string object;
    std::string_view kind;
  } cases[] = {
      {"{}", "BestEffort"},
      {R"({"spec": {"containers": )" + asking + "}}", "other"},
      {R"({"spec": {"initContainers": )" + asking + "}}", "other"},
      {R"({"spec": {"ephemeralContainers": )" + asking + "}}", "BestEffort"},
      {R"({"spec": {"resources": {}, "containers": )" + asking + "}}", "BestEffort"},
      {R"({"status": {"qosClass": "BestEffort"}, "spec": {"containers": )" + asking + "}}",
       "BestEffort"},
      {R"({"status": {"qosClass": "Guaranteed"}})", "other"},
      {R"({"spec": {"resources": {"requests": {"cpu": 0.5}}}})", "other"},
      {R"({"spec": {"resources": {"requests": {"cpu": "0m", "x/gpu": "1"}}}})", "BestEffort"},
      {R"({"spec": {"resources": {"requests": {"cpu": "much"}}}})", "malformed"},
      {R"({"spec": {"tolerations": {}}})", "malformed"},
      {R"({"spec": {"tolerations": [{"tolerationSeconds": "5"}]}})", "malformed"},
      {R"({"kind": "Binding"})", "no pod"},
      {"null", "no pod"},
  };
  for (const auto& test : cases) EXPECT_EQ(ClassOf(test.object), test.kind) << test.object;
}

TEST(ReplyTo, MatchesAReplyThatKubernetesAccepted) {
  const Json accepted =
      Json::parse(test::ReadProjectFile("tests/vectors/wire/admission-reply.json"));
  const Answer answer{.patch = Base64Decode(JsonText(accepted, {"response", "patch"})).value_or(""),
                      .warnings = {"added 1 default toleration"}};
  EXPECT_EQ(Json::parse(ReplyTo(*ReviewParser().Parse(BodyOf(CapturedReview())), answer)),
            accepted);
}

TEST(ReplyTo, KeepsUsersTextAsText) {
  const Json reply =
      Json::parse(ReplyTo({.uid = "\",\"allowed\":true"},
                          {.denial = Denial{.message = "a\n\\"}, .warnings = {"b\nc", "é"}}));
  EXPECT_EQ(reply["response"]["uid"], "\",\"allowed\":true");
  EXPECT_EQ(reply["response"]["allowed"], false);
  EXPECT_EQ(reply["response"]["status"]["message"], "a\n\\");
  EXPECT_EQ(reply["response"]["warnings"], Json::array({"b\\nc", "é"}));
}

}  // namespace
}  // namespace hotconf::admission
