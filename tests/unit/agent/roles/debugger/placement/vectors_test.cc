#include <gtest/gtest.h>

#include <algorithm>

#include "agent/roles/debugger/placement/evaluate.h"
#include "base/core/json.h"
#include "tests/unit/support/files.h"

namespace hotconf::placement {
namespace {

void ExpectVector(const Json& vector, const Json& objects) {
  Errors errors;
  Hub hub;
  for (const Json& object : objects) {
    hub.Add(JsonText(object, {"kind"}), Reader(NodeFromJson(object), errors));
  }
  const Placement placement = Placement::Read(Reader(NodeFromJson(vector["placement"]), errors));
  ASSERT_EQ(ToString(errors), "");

  const Result<Explanation> explanation =
      Evaluate(placement, hub, ParseTime(JsonText(vector, {"now"})).value());
  ASSERT_TRUE(explanation.ok());
  const Json reply = Json::parse(ToReply(placement, *explanation));
  const Json& expected = vector["expected"];
  const auto or_absent = [](const Json& list) { return list.empty() ? Json() : list; };
  EXPECT_EQ(Json(explanation->candidates), expected["candidates"]);
  EXPECT_EQ(reply["placement"], vector["placement"]);
  for (const char* member : {"filteredPipelineResults", "prioritizeResults", "aggregatedScores"}) {
    EXPECT_EQ(JsonAt(reply, {member}), or_absent(expected[member])) << member;
  }
  EXPECT_EQ(JsonAt(reply, {"selectedClusters"}), or_absent(expected["selected"]));
  EXPECT_EQ(Json(reply.value("unscheduled", 0)), expected["unscheduled"]);
  EXPECT_EQ(JsonAt(reply, {"error"}), JsonAt(expected, {"misconfigured"}));
}

TEST(PlacementVectors, HoldInAnyOrderOfObjects) {
  const Json cases = Json::parse(test::ReadProjectFile("tests/vectors/placement.json"))["cases"];
  ASSERT_FALSE(cases.empty());
  for (const Json& vector : cases) {
    SCOPED_TRACE(JsonText(vector, {"name"}));
    Json objects = vector["objects"];
    ExpectVector(vector, objects);
    std::reverse(objects.begin(), objects.end());
    ExpectVector(vector, objects);
  }
}

}  // namespace
}  // namespace hotconf::placement
