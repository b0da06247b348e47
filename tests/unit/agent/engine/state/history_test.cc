#include "agent/engine/state/history.h"

#include <gmock/gmock.h>

namespace hotconf {
namespace {

// The history of one key, as an engine would record it.
struct OneKey {
  void Set(const std::string& text, bool secret = false) {
    const std::vector<ValuePtr> next = {
        std::make_shared<const Value>(Value{.key = "k",
                                            .secret = secret,
                                            .bytes = MakeBytes(text),
                                            .hash = Hash::Of(text),
                                            .overridden = overridden})};
    history.Add({.generation = ++current.generation, .changes = Changes(current.values, next)},
                limits);
    current.values = next;
  }
  std::string At(uint64_t generation) const {
    const auto values = history.ValuesAt(generation, current);
    return values.ok() ? std::string(values->at(0)->shown()) : values.error().message;
  }

  HistoryLimits limits;
  History history;
  Snapshot current;
  std::vector<EntryPtr> overridden;
};

TEST(History, ConcealsAFaultByTheSourceThatReadItsObject) {
  const Origin open{.source = "open", .object = {.name = "app.yaml"}};
  const Origin closed{.source = "closed", .object = open.object};
  const Error restored{.message = "hunter2", .source = "app.yaml", .key = "k"};
  const auto from = [&restored](const Origin& origin) {
    Error error = restored;
    error.origin = std::make_shared<const Origin>(origin);
    return error;
  };
  History history;
  history.Add({.objects = {open, closed}, .errors = {from(open), from(closed), restored}}, {});
  history.Conceal([](std::string_view, const Origin* origin) {
    return origin != nullptr && origin->source == "closed";
  });
  const Errors& errors = history.attempts().front()->errors;
  EXPECT_EQ(errors.at(0).message, "hunter2");
  EXPECT_EQ(errors.at(1).message, kSecretFault);
  EXPECT_EQ(errors.at(2).message, kSecretFault);
}

TEST(History, ARunOfRejectionsPushesOutNoGeneration) {
  OneKey key{{.attempts = 2}};
  for (const char* text : {"a", "b", "c", "d"}) key.Set(text);
  for (int i = 0; i < 10; ++i)
    key.history.Add({.outcome = Attempt::Outcome::kRejected}, key.limits);
  EXPECT_THAT(key.history.attempts(), testing::SizeIs(4));
  EXPECT_EQ(key.At(4), "d");
  EXPECT_EQ(key.At(2), "b");
  EXPECT_EQ(key.At(1), "generation 1 is not in the history, which goes from 2 to 4");
  EXPECT_THAT(key.At(5), testing::HasSubstr("not in the history"));
}

TEST(History, IsBoundedInBytesButAlwaysHasOneWayBack) {
  OneKey key{{.bytes = 10}};
  for (const char letter : {'a', 'b', 'c'}) key.Set(std::string(20, letter));
  EXPECT_EQ(key.At(2), std::string(20, 'b'));
  EXPECT_THAT(key.At(1), testing::HasSubstr("not in the history"));
}

TEST(History, CountsWhatAShortValueTakesInMemory) {
  OneKey key{{.bytes = 10 * (sizeof(Value) + sizeof(Entry))}};
  for (int i = 0; i < 30; ++i) key.Set(std::to_string(i));
  EXPECT_THAT(key.history.attempts(), testing::SizeIs(testing::Le(10)));
}

TEST(History, CountsAnOverriddenEntryOnlyIfNothingElseKeepsIt) {
  const auto large_entry = [] {
    return std::make_shared<const Entry>(Entry{.bytes = MakeBytes(std::string(10'000, 'x'))});
  };
  const EntryPtr lasting = large_entry();
  for (const bool replaced : {false, true}) {
    OneKey key{{.bytes = 15'000}};
    for (int i = 0; i < 5; ++i) {
      key.overridden = {replaced ? large_entry() : lasting};
      key.Set(std::to_string(i));
    }
    EXPECT_THAT(key.history.attempts(), testing::SizeIs(replaced ? 1 : 5));
  }
}

TEST(History, AKeyThatBecomesSecretIsSoInThePastToo) {
  OneKey key;
  key.Set("a");
  key.Set("b");
  key.Set("b", /*secret=*/true);
  EXPECT_EQ(key.At(1), kRedacted);
  EXPECT_EQ(key.At(2), kRedacted);
}

}  // namespace
}  // namespace hotconf
