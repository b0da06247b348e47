#include "agent/engine/reload/verdict_input.h"

#include <gtest/gtest.h>

namespace hotconf {
namespace {

ObjectPtr ConfigMapWith(std::string name, std::string text) {
  return std::make_shared<const SourceObject>(SourceObject{
      .id = {kConfigMapKind, "default", name}, .entries = {{name, MakeBytes(std::move(text))}}});
}

VerdictInput InputOf(Objects objects, Rules rules = {}) {
  return {
      .rules = std::make_shared<const Rules>(std::move(rules)),
      .contents = {{.spec = std::make_shared<const SourceSpec>(), .objects = std::move(objects)}},
      .running = std::make_shared<const Snapshot>()};
}

// The input that follows `first`, when its source has `objects`.
VerdictInput After(VerdictInput first, Objects objects) {
  VerdictOutput result = ReachVerdict(first);
  first.running = result.verdict.snapshot;
  first.contents = std::move(result.contents);
  first.contents[0].objects = std::move(objects);
  return first;
}

TEST(ReachVerdict, ParsesOnlyTheObjectThatChanged) {
  const ObjectPtr same = ConfigMapWith("a", "1");
  const VerdictInput input =
      After(InputOf({same, ConfigMapWith("b", "1")}), {same, ConfigMapWith("b", "2")});
  const VerdictOutput result = ReachVerdict(input);
  ASSERT_TRUE(result.verdict.ok());
  EXPECT_EQ(result.contents[0].parsed[0].layer, input.contents[0].parsed[0].layer);
  EXPECT_EQ(result.verdict.snapshot->Find("a"), input.running->Find("a"));
  EXPECT_EQ(result.verdict.snapshot->Find("b")->text(), "2");
}

TEST(IsSlight, KeepsOffTheLoopWhateverCouldTakeLong) {
  const Objects small = {ConfigMapWith("mode", "fast")};
  const Objects large = {ConfigMapWith("text", std::string(9 * kKiB, 'x'))};
  const Schema patterns{.patterns = {{.name = "*", .type = ValueType::kRegexList}}};
  const SourceObject annotated{.annotations = {{"folder", std::string(9 * kKiB, 'x')}}};
  const VerdictInput unnamed = InputOf({std::make_shared<const SourceObject>(annotated)});
  VerdictInput named = unnamed;
  named.contents[0].spec = std::make_shared<const SourceSpec>(
      SourceSpec{.layer = {.key_template = "{annotation:folder}/{key}"}});
  const struct {
    std::string_view name;
    VerdictInput input;
    bool slight;
  } cases[] = {
      {"a short entry", InputOf(small), true},
      {"a short entry in place of another", After(InputOf(small), small), true},
      {"a long entry", InputOf(large), false},
      {"a short entry in place of a long one", After(InputOf(large), small), false},
      {"many short entries", InputOf(Objects(200, small[0])), false},
      {"a gzip", InputOf({ConfigMapWith("a.gz", "\x1f\x8b\x08")}), false},
      {"an anchor", InputOf({ConfigMapWith("a.yaml", "a: &a [1]\nb: *a")}), false},
      {"patterns", InputOf(small, {.schema = patterns}), false},
      {"a role", InputOf(small, {.compilers = {{.name = "role"}}}), false},
      {"a quick role", InputOf(small, {.compilers = {{.quick = true}}}), true},
      {"a long annotation", unnamed, true},
      {"a long annotation that may go into keys", named, false},
      {"a short entry in place of many overridden ones",
       After(InputOf(Objects(600, small[0])), small), false},
  };
  for (const auto& test : cases) EXPECT_EQ(IsSlight(test.input), test.slight) << test.name;
}

}  // namespace
}  // namespace hotconf
