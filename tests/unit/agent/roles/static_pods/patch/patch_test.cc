#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "agent/roles/static_pods/patch/conform.h"
#include "agent/roles/static_pods/patch/json_patch.h"
#include "agent/roles/static_pods/patch/strategic.h"

namespace hotconf::patch {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Field Thing() {
  static const FieldTable kTable(
      "Thing items list Item omitted k\nThing words list string omitted -\n"
      "Thing set list string omitted =\nThing one one Item omitted -\n"
      "Thing size one Quantity omitted -\nThing on one boolean kept -\n"
      "Item k one string always -\nItem n one int32 omitted -\n");
  return kTable.Object("Thing");
}

Result<Json> Patched(std::string_view document, const Json& patch) {
  Json json = Json::parse(document);
  const auto operations = ReadOperations(patch, Limits{.alias_nodes = 1000});
  if (!operations.ok()) return operations.error();
  for (const Operation& operation : *operations) {
    const Result<void> done = Apply(operation, json, Limits{.alias_nodes = 1000});
    if (!done.ok()) return done.error();
  }
  return json;
}

TEST(StrategicMerge, FollowsEachDialect) {
  const Json original = R"({"items":[{"k":"a","n":1},{"k":"b"}],"words":["x","y"],"set":["s"],
                            "one":{"k":"o","n":2}})"_json;
  const struct {
    std::string_view patch, member, kubernetes, kustomize;
  } cases[] = {
      {R"({"items":[{"k":"c"}]})", "items", R"([{"k":"c"},{"k":"a","n":1},{"k":"b"}])"},
      {R"({"items":[{"k":"b","n":5}]})", "items", R"([{"k":"a","n":1},{"k":"b","n":5}])",
       R"([{"k":"b","n":5},{"k":"a","n":1}])"},
      {R"({"items":[{"k":"a","$patch":"delete"}]})", "items", R"([{"k":"b"}])"},
      {R"({"items":[{"$patch":"replace"},{"k":"z"}]})", "items", R"([{"k":"z"}])"},
      {R"({"$setElementOrder/items":[{"k":"b"},{"k":"a"}]})", "items",
       R"([{"k":"b"},{"k":"a","n":1}])"},
      {R"({"words":["z"]})", "words", R"(["z"])"},
      {R"({"$deleteFromPrimitiveList/words":["x"]})", "words", R"(["y"])"},
      {R"({"set":["t"]})", "set", R"(["t","s"])"},
      {R"({"one":{"n":null}})", "one", R"({"k":"o"})"},
      {R"({"one":{"$retainKeys":["n"]}})", "one", R"({"n":2})"},
      {R"({"one":{"$patch":"replace","n":3}})", "one", R"({"n":3})"},
      {R"({"one":{"$patch":"delete"}})", "one", "{}", "null"},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.patch);
    const auto member = [&](Dialect dialect) {
      const Result<Json> merged =
          StrategicMerge(original, Json::parse(test.patch), Thing(), dialect);
      return merged.ok() ? JsonAt(*merged, {test.member}) : Json(merged.error().message);
    };
    EXPECT_EQ(member(Dialect::kKubernetes), Json::parse(test.kubernetes));
    EXPECT_EQ(member(Dialect::kKustomize),
              Json::parse(test.kustomize.empty() ? test.kubernetes : test.kustomize));
  }
}

TEST(StrategicMerge, RefusesWhatItCannotPlace) {
  for (const char* patch : {R"({"items":[{"n":1}]})", R"({"one":{"$patch":"other"}})", "[]"}) {
    EXPECT_FALSE(
        StrategicMerge(Json::object(), Json::parse(patch), Thing(), Dialect::kKubernetes).ok())
        << patch;
  }
}

TEST(JsonPatch, AppliesAsKubernetesDoes) {
  const Result<Json> result = Patched(R"({"a":[1,2]})", R"([
      {"op":"add","path":"/a/-1","value":3}, {"op":"remove","path":"/a/-2"},
      {"op":"replace","path":"/b","value":true}, {"op":"move","from":"/b","path":"/c"},
      {"op":"copy","from":"/c","path":"/a/0"}, {"op":"test","path":"/b","value":null}])"_json);
  ASSERT_TRUE(result.ok()) << result.error().message;
  EXPECT_EQ(*result, R"({"a":[true,1,3],"c":true})"_json);
}

TEST(JsonPatch, RefusesWhatDoesNotApply) {
  for (const char* operation :
       {R"({"op":"add","path":"/n/x","value":1})", R"({"op":"add","path":"/a/9","value":1})",
        R"({"op":"add","path":"/a/-9","value":1})", R"({"op":"remove","path":"/n/x"})",
        R"({"op":"remove","path":"/z"})", R"({"op":"move","from":"/a/0","path":"/a/0/x"})",
        R"({"op":"add","path":"a","value":1})", R"({"op":"add","path":"/a"})", R"({"op":"x"})"}) {
    EXPECT_FALSE(Patched(R"({"a":[{},2],"n":1})", Json::array({Json::parse(operation)})).ok())
        << operation;
  }
}

TEST(JsonPatch, CopyingCannotGrowWithoutEnd) {
  const Json doublings(60, R"({"op":"copy","from":"/a","path":"/a/-"})"_json);
  const Result<Json> result = Patched(R"({"a":[1]})", doublings);
  ASSERT_FALSE(result.ok());
  EXPECT_THAT(result.error().message, HasSubstr("aliasNodes"));
}

TEST(Conform, WritesWhatGoWould) {
  const Json given = R"({"items":[{"n":0}],"words":[],"size":0.5,"on":false,"new":1})"_json;
  const Conformed conformed = Conform(given, Thing());
  EXPECT_EQ(conformed.value, R"({"items":[{"k":""}],"size":"500m","on":false})"_json);
  EXPECT_THAT(conformed.unknown, ElementsAre("Thing.new"));
  EXPECT_EQ(ConformKeepingUnknown(given, Thing()).value["new"], 1);
}

TEST(Conform, NamesThePathOfAWrongType) {
  const Errors errors = Conform(R"({"items":[{"k":1,"n":3000000000}]})"_json, Thing()).errors;
  ASSERT_EQ(errors.size(), 2U);
  EXPECT_EQ(errors[0].key, "items[0].k");
  EXPECT_EQ(errors[1].key, "items[0].n");
}

}  // namespace
}  // namespace hotconf::patch
