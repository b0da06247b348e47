#include "base/process/process.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <optional>

#include "base/core/text.h"
#include "tests/unit/support/files.h"
#include "tests/unit/support/wait.h"

namespace hotconf {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

// An orphan may stay a zombie where the first process reaps nobody.
bool IsRunning(std::string_view pid) {
  const Result<std::string> stat = ReadFile("/proc/" + std::string(Trim(pid)) + "/stat", kMiB);
  return stat.ok() && stat->find(") Z") == std::string::npos;
}

TEST(Process, PassesArgumentsAsTheyAre) {
  const auto result = RunProcess({.arguments = {"printf", "%s|", "$(id) *", "", "a\nb"}});
  ASSERT_TRUE(result.ok());
  EXPECT_TRUE(result->ok());
  EXPECT_EQ(result->out, "$(id) *||a\nb|");
}

TEST(Process, SetsEnvironmentAndFolder) {
  const test::TempDir folder;
  folder.Write("here", "found");
  const auto result = RunProcess({.arguments = {"sh", "-c", "cat here; printenv HOME >&2; exit 3"},
                                  .environment = {{"HOME", "/elsewhere"}},
                                  .directory = folder.path()});
  ASSERT_TRUE(result.ok());
  EXPECT_EQ(result->out, "found");
  EXPECT_EQ(result->err, "/elsewhere\n");
  EXPECT_EQ(result->Ending(), "exited with status 3");
}

TEST(Process, SaysWhyItCannotStart) {
  const auto result = RunProcess({.arguments = {"/no/such/program"}});
  ASSERT_FALSE(result.ok());
  EXPECT_THAT(result.error().message, HasSubstr("/no/such/program"));
  EXPECT_FALSE(RunProcess({}).ok());
}

TEST(Process, BoundsOutputWithoutStallingTheChild) {
  const auto result =
      RunProcess({.arguments = {"head", "-c", "1000000", "/dev/zero"}, .max_output_bytes = 10});
  ASSERT_TRUE(result.ok());
  EXPECT_TRUE(result->ok());
  EXPECT_EQ(result->out.size(), 10);
}

TEST(Process, PassesOnNoDescriptorAndNoIgnoredSignal) {
  const UniqueFd inheritable(fcntl(STDERR_FILENO, F_DUPFD, 77));
  const std::string path = "/proc/self/fd/" + std::to_string(inheritable.get());
  EXPECT_EQ(RunProcess({.arguments = {"test", "-e", path}})->exit_code, 1);

  const auto before = std::signal(SIGPIPE, SIG_IGN);
  const auto result = RunProcess({.arguments = {"sh", "-c", "kill -PIPE $$"}});
  std::signal(SIGPIPE, before);
  EXPECT_EQ(result->signal, SIGPIPE);
}

TEST(Process, TimesOut) {
  const auto result = RunProcess({.arguments = {"sleep", "60"}, .timeout = 10ms});
  ASSERT_TRUE(result.ok());
  EXPECT_FALSE(result->ok());
  EXPECT_EQ(result->Ending(), "timed out");
}

TEST(Process, EndsItsGroupWhenDestroyed) {
  const test::TempDir folder;
  Loop loop;
  std::optional<Process> process;
  process.emplace(loop,
                  ProcessOptions{.arguments = {"sh", "-c", "sleep 99 & echo $! >p; mv p pid; wait"},
                                 .directory = folder.path(),
                                 .timeout = 99s},
                  [](const Result<ProcessResult>&) { ADD_FAILURE() << "called back"; });
  ASSERT_TRUE(test::RunUntil(loop, [&] { return exists(folder.path() / "pid"); }));
  const std::string pid = *ReadFile(folder.path() / "pid", kKiB);
  EXPECT_TRUE(IsRunning(pid));
  process.reset();
  EXPECT_TRUE(test::RunUntil(loop, [&] { return !IsRunning(pid); }));
}

TEST(Process, EndsSurvivorsUnlessAskedNotTo) {
  Loop loop;
  ProcessOptions options{.arguments = {"sh", "-c", "sleep 99 & echo $!"}};
  const std::string ended = RunProcess(options)->out;
  EXPECT_TRUE(test::RunUntil(loop, [&] { return !IsRunning(ended); }));

  options.spare_survivors = true;
  const std::string spared = RunProcess(options)->out;
  ASSERT_TRUE(IsRunning(spared));
  kill(std::stoi(spared), SIGKILL);
}

}  // namespace
}  // namespace hotconf
