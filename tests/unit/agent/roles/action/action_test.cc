#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

#include "agent/roles/action/action_runner.h"
#include "agent/roles/action/mask.h"
#include "agent/roles/action/signal.h"
#include "tests/unit/support/files.h"
#include "tests/unit/support/wait.h"

namespace hotconf::action {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

TEST(MaskSecrets, HidesWhatAProgramMayQuote) {
  const struct {
    std::string_view secret, message, masked;
  } cases[] = {
      {"hunter2\n", "bad value \"hunter2\" on line 3", "bad value \"<redacted>\" on line 3"},
      {"user: ann\npin: 123\n", "cannot parse `123`", "cannot parse `<redacted>`"},
      {"correct-horse", "near 'correct-h...'", "near '<redacted>...'"},
      {"Tr0ub4dor", "unknown TR0UB4DOR", "unknown <redacted>"},
      {"abcd\"efgh", R"(got abcd\"efgh)", R"(got <redacted>\<redacted>)"},
      {"hunter2", "unknown directive", "unknown directive"},
      {"key: sesame", "unexpected sesame", "unexpected <redacted>"},
      {"", "no secret", "no secret"},
  };
  for (const auto& test : cases) {
    EXPECT_EQ(MaskSecrets(test.message, std::span(&test.secret, 1)), test.masked);
  }
}

Result<void> SendSignal(const SignalAction& action) {
  SignalRound round(action, {});
  while (!round.outcome()) round.Advance(1min);
  return round.outcome().value();
}

TEST(SignalRound, RefusesAPidFileThatNamesNoOtherProcess) {
  const test::TempDir temp;
  const auto send = [&](const std::string& text, const std::string& name = "") {
    return SendSignal({.number = SIGWINCH, .pid_file = temp.Write("pid", text), .process = name});
  };
  for (const char* text : {"", "\r\n"}) {
    EXPECT_THAT(send(text).error().message, HasSubstr("is the program running?"));
  }
  for (const char* text : {"0", "-1", "12 monkeys"}) {
    EXPECT_THAT(send(text).error().message, HasSubstr("does not start with a process id"));
  }
  EXPECT_THAT(send(std::to_string(getpid())).error().message, HasSubstr("hotconf itself"));
}

TEST(RunCommand, TellsACommandThatRefusesFromOneThatWasNotRun) {
  const auto run = [](std::vector<std::string> arguments) {
    return RunCommand({ExecAction{std::move(arguments)}}, {}).kind;
  };
  EXPECT_EQ(run({"false"}), Outcome::Kind::kRefused);
  EXPECT_EQ(run({"no-such-program"}), Outcome::Kind::kNotMade);
  EXPECT_EQ(run({"sh", "-c", "kill -KILL $$"}), Outcome::Kind::kNotMade);
}

TEST(SignalRound, AProgramThatIsStillStartingIsNotKilled) {
  const test::TempDir temp;
  Loop loop;
  std::optional<ProcessResult> ended;
  const Process program(
      loop,
      {.arguments = {"sh", "-c", "echo $$ >p; mv p pid; exec sleep 99"}, .directory = temp.path()},
      [&](const Result<ProcessResult>& result) { ended = *result; });
  SignalAction action{.number = SIGUSR1, .pid_file = temp.path() / "pid", .grace = 1h};
  // Until then the shell may have every signal blocked, as it does while it starts `mv`.
  ASSERT_TRUE(test::RunUntil(loop, [&] {
    return SendSignal({.number = SIGWINCH, .pid_file = action.pid_file, .process = "sleep"}).ok();
  }));
  EXPECT_THAT(SendSignal(action).error().message, HasSubstr("no handler yet"));
  action.grace = -1h;
  action.process = "another";
  EXPECT_THAT(SendSignal(action).error().message, HasSubstr("stale"));
  action.process.clear();
  EXPECT_TRUE(SendSignal(action).ok());
  ASSERT_TRUE(test::RunUntil(loop, [&] { return ended.has_value(); }));
  EXPECT_EQ(ended->signal, SIGUSR1);
}

}  // namespace
}  // namespace hotconf::action
