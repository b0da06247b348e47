#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

#include "agent/roles/action/courier.h"
#include "agent/roles/action/mask.h"
#include "agent/roles/action/notifier.h"
#include "agent/roles/action/signal.h"
#include "tests/unit/support/files.h"
#include "tests/unit/support/wait.h"

namespace hotconf::notify {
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

TEST(SendSignal, RefusesAPidFileThatNamesNoOtherProcess) {
  const test::TempDir temp;
  const auto send = [&](const std::string& text, const std::string& name = "") {
    return SendSignal({.number = SIGWINCH, .pid_file = temp.Write("pid", text), .process = name});
  };
  for (const char* text : {"", "0", "-1", "12 monkeys"}) {
    EXPECT_THAT(send(text).error().message, HasSubstr("does not start with a process id"));
  }
  EXPECT_THAT(send(std::to_string(getpid())).error().message, HasSubstr("hotconf itself"));
}

class Calls : public ::testing::Test {
 protected:
  Target Shell(const std::string& script) const {
    return {.action = {ExecAction{{"sh", "-c", script}, temp_.path()}}, .first_retry = 1ms};
  }
  std::string Noted() const {
    const Result<std::string> text = ReadFile(temp_.path() / "calls", kMiB);
    return text.ok() ? *text : "";
  }
  void Start() {
    notifier_.emplace(means_, options_, log_.Get("test"), [this] { Pump(); });
  }
  void Change() {
    ++generation_;
    notifier_->Announce();
    Pump();
  }
  void Pump() { notifier_->Pump({.generation = generation_}); }
  bool Settles() {
    return test::RunUntil(loop_, [this] { return notifier_->settled(); });
  }

  test::TempDir temp_;
  Log log_;
  Loop loop_;
  Worker worker_{loop_};
  net::HttpClient http_{loop_};
  Means means_{loop_, worker_, http_, nullptr};
  NotifyOptions options_{.quiet = 0s};
  uint64_t generation_ = 0;
  std::optional<Notifier> notifier_;
};

TEST_F(Calls, OneIsInFlightAndOneWaits) {
  options_.targets = {Shell("echo $HOTCONF_GENERATION >>calls")};
  Start();
  for (int i = 0; i < 5; ++i) Change();
  EXPECT_EQ(notifier_->Accepted(generation_), 0);
  ASSERT_TRUE(Settles());
  EXPECT_EQ(Noted(), "1\n5\n");
  EXPECT_EQ(notifier_->Accepted(generation_), 5);
}

TEST_F(Calls, TheFirstGoesAtOnceAndABurstByTheMaximumDelay) {
  options_ = {
      .targets = {Shell("echo $HOTCONF_GENERATION >>calls")}, .quiet = 1h, .max_delay = 5ms};
  Start();
  Change();
  EXPECT_TRUE(notifier_->couriers()[0].calling());
  ASSERT_TRUE(Settles());
  Change();
  Change();
  EXPECT_FALSE(notifier_->couriers()[0].calling());
  ASSERT_TRUE(Settles());
  EXPECT_EQ(Noted(), "1\n3\n");
}

TEST_F(Calls, EachChangeHasItsOwnAttempts) {
  options_.targets = {Shell("printf x >>calls; echo sorry >&2; exit 7")};
  options_.targets[0].attempts = 3;
  Start();
  const Courier& courier = notifier_->couriers()[0];
  for (const char* calls : {"xxx", "xxxxxx"}) {
    Change();
    ASSERT_TRUE(test::RunUntil(loop_, [&] { return courier.given_up(); }));
    EXPECT_EQ(Noted(), calls);
  }
  EXPECT_FALSE(notifier_->settled());
  EXPECT_THAT(courier.error(), HasSubstr("exited with status 7: sorry"));
}

TEST_F(Calls, InOrderATargetWaitsForTheOneBefore) {
  options_.targets = {Shell("printf a >>calls; [ $(cat calls) = aaa ]"), Shell("printf b >>calls")};
  options_.in_order = true;
  Start();
  Change();
  ASSERT_TRUE(Settles());
  EXPECT_EQ(Noted(), "aaab");
}

TEST_F(Calls, AProgramThatIsStillStartingIsNotKilled) {
  std::optional<ProcessResult> ended;
  const Process program(
      loop_,
      {.arguments = {"sh", "-c", "echo $$ >p; mv p pid; exec sleep 99"}, .directory = temp_.path()},
      [&](const Result<ProcessResult>& result) { ended = *result; });
  SignalAction action{.number = SIGUSR1, .pid_file = temp_.path() / "pid", .grace = 1h};
  // Until then the shell may have every signal blocked, as it does while it starts `mv`.
  ASSERT_TRUE(test::RunUntil(loop_, [&] {
    return SendSignal({.number = SIGWINCH, .pid_file = action.pid_file, .process = "sleep"}).ok();
  }));
  EXPECT_THAT(SendSignal(action).error().message, HasSubstr("no handler yet"));
  action.grace = -1h;
  action.process = "another";
  EXPECT_THAT(SendSignal(action).error().message, HasSubstr("stale"));
  action.process.clear();
  EXPECT_TRUE(SendSignal(action).ok());
  ASSERT_TRUE(test::RunUntil(loop_, [&] { return ended.has_value(); }));
  EXPECT_EQ(ended->signal, SIGUSR1);
}

}  // namespace
}  // namespace hotconf::notify
