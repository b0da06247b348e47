#include "agent/child/life.h"

#include <gtest/gtest.h>

#include <csignal>
#include <string_view>
#include <vector>

namespace hotconf::child {
namespace {

using namespace std::chrono_literals;
using Phase = Life::Phase;

constexpr TimePoint kThen{1h};

Life Running(const std::vector<Event>& events) {
  Life life;
  Apply(life, Configured{}, kThen);
  Apply(life, Step::kStart, kThen);
  for (const Event& event : events) Apply(life, event, kThen);
  return life;
}

TEST(Life, StartsOnlyWithAConfigurationAndFitInputs) {
  Life life;
  EXPECT_FALSE(Next(life, Inputs::kSettled, kThen).step);
  Apply(life, Configured{}, kThen);
  EXPECT_FALSE(Next(life, Inputs::kUnfit, kThen + 24h).step);
  EXPECT_EQ(Next(life, Inputs::kSettled, kThen).step, Step::kStart);
}

TEST(Life, IsStartedAgainOnlyForARestartOrAnUndo) {
  const RestartAsked restart{1s};
  const struct {
    std::string_view name;
    std::vector<Event> events;
    std::optional<int> exit_code;
  } cases[] = {
      {"a death", {Ended{9}}, 9},
      {"a death of a change", {Ended{9, true}}, {}},
      {"a success", {Ended{0, true}}, 0},
      {"a restart", {restart, Step::kTerminate, Ended{143}}, {}},
      {"a death before a restart", {restart, Ended{9}}, 9},
      {"a stop", {StopAsked{SIGTERM}, Ended{3, true}}, 3},
      {"an interrupt", {StopAsked{SIGINT}, Ended{130, true}}, 130},
      {"a stop in a restart", {restart, Step::kTerminate, StopAsked{SIGINT}, Ended{0}}, 0},
      {"a stop in an undo", {Ended{9, true}, StopAsked{SIGTERM}}, 143},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.name);
    const Life life = Running(test.events);
    EXPECT_EQ(life.phase == Phase::kOver ? std::optional(life.exit_code) : std::nullopt,
              test.exit_code);
    EXPECT_EQ(Next(life, Inputs::kSettled, kThen).step == Step::kStart, !test.exit_code);
  }
}

TEST(Life, ARestartWaitsForOtherChangesButNotForEver) {
  const Life life = Running({RestartAsked{1s}});
  EXPECT_EQ(Next(life, Inputs::kChanging, kThen).wake, kThen + kChangePatience);
  EXPECT_EQ(Next(life, Inputs::kChanging, kThen + kChangePatience).step, Step::kTerminate);
  EXPECT_FALSE(Next(life, Inputs::kUnfit, kThen + 24h).step);
}

TEST(Life, ARestartKillsAfterTheLongestTimeAskedFor) {
  const Life life = Running({RestartAsked{5s}, RestartAsked{1s}, Step::kTerminate});
  EXPECT_FALSE(Next(life, Inputs::kSettled, kThen + 4s).step);
  EXPECT_EQ(Next(life, Inputs::kSettled, kThen + 5s).step, Step::kKill);
}

TEST(Life, AnInterruptThatItLivesThroughOnlyDelaysARestart) {
  const Life life = Running({StopAsked{SIGQUIT}, RestartAsked{1s}});
  EXPECT_FALSE(Next(life, Inputs::kSettled, kThen).step);
  EXPECT_EQ(Next(life, Inputs::kSettled, kThen + kInterruptSpan).step, Step::kTerminate);
}

TEST(Life, AnUndoThatNeverEndsLeavesTheProgramsCode) {
  Life life = Running({Ended{9, true}});
  ASSERT_EQ(Next(life, Inputs::kUnfit, kThen + kUndoPatience).step, Step::kGiveUp);
  Apply(life, Step::kGiveUp, kThen + kUndoPatience);
  EXPECT_EQ(life.phase, Phase::kOver);
  EXPECT_EQ(life.exit_code, 9);
}

}  // namespace
}  // namespace hotconf::child
