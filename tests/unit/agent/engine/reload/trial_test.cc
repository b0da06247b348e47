#include "agent/engine/reload/trial.h"

#include <gtest/gtest.h>

namespace hotconf {
namespace {

ObjectPtr ConfigMapWith(std::string name, std::string text) {
  return std::make_shared<const SourceObject>(
      SourceObject{.id = {ObjectKind::kConfigMap, "default", name},
                   .entries = {{name, MakeBytes(std::move(text))}}});
}

Trial TrialOf(Objects objects, Rules rules = {}) {
  return {
      .rules = std::make_shared<const Rules>(std::move(rules)),
      .supplies = {{.spec = std::make_shared<const SourceSpec>(), .objects = std::move(objects)}},
      .running = std::make_shared<const Snapshot>()};
}

// The trial that follows `first`, when its source has `objects`.
Trial After(Trial first, Objects objects) {
  TrialResult result = RunTrial(first);
  first.running = result.verdict.snapshot;
  first.supplies = std::move(result.supplies);
  first.supplies[0].objects = std::move(objects);
  return first;
}

TEST(RunTrial, ParsesOnlyTheObjectThatChanged) {
  const ObjectPtr same = ConfigMapWith("a", "1");
  const Trial trial =
      After(TrialOf({same, ConfigMapWith("b", "1")}), {same, ConfigMapWith("b", "2")});
  const TrialResult result = RunTrial(trial);
  ASSERT_TRUE(result.verdict.ok());
  EXPECT_EQ(result.supplies[0].parsed[0].layer, trial.supplies[0].parsed[0].layer);
  EXPECT_EQ(result.verdict.snapshot->Find("a"), trial.running->Find("a"));
  EXPECT_EQ(result.verdict.snapshot->Find("b")->text(), "2");
}

TEST(IsSlight, KeepsOffTheLoopWhateverCouldTakeLong) {
  const Objects small = {ConfigMapWith("mode", "fast")};
  const Objects large = {ConfigMapWith("text", std::string(9 * kKiB, 'x'))};
  const Schema patterns{.patterns = {{.name = "*", .type = ValueType::kRegexList}}};
  const SourceObject annotated{.annotations = {{"folder", std::string(9 * kKiB, 'x')}}};
  const Trial unnamed = TrialOf({std::make_shared<const SourceObject>(annotated)});
  Trial named = unnamed;
  named.supplies[0].spec = std::make_shared<const SourceSpec>(
      SourceSpec{.layer = {.key_template = "{annotation:folder}/{key}"}});
  const struct {
    std::string_view name;
    Trial trial;
    bool slight;
  } cases[] = {
      {"a short entry", TrialOf(small), true},
      {"a short entry in place of another", After(TrialOf(small), small), true},
      {"a long entry", TrialOf(large), false},
      {"a short entry in place of a long one", After(TrialOf(large), small), false},
      {"many short entries", TrialOf(Objects(200, small[0])), false},
      {"a gzip", TrialOf({ConfigMapWith("a.gz", "\x1f\x8b\x08")}), false},
      {"an anchor", TrialOf({ConfigMapWith("a.yaml", "a: &a [1]\nb: *a")}), false},
      {"patterns", TrialOf(small, {.schema = patterns}), false},
      {"a role", TrialOf(small, {.compilers = {{.name = "role"}}}), false},
      {"a quick role", TrialOf(small, {.compilers = {{.quick = true}}}), true},
      {"a long annotation", unnamed, true},
      {"a long annotation that may go into keys", named, false},
      {"a short entry in place of many overridden ones",
       After(TrialOf(Objects(600, small[0])), small), false},
  };
  for (const auto& test : cases) EXPECT_EQ(IsSlight(test.trial), test.slight) << test.name;
}

}  // namespace
}  // namespace hotconf
