#include "base/loop/log_stream.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <thread>

#include "base/core/files.h"
#include "tests/unit/support/files.h"

namespace hotconf {
namespace {

TEST(LogStream, LosesNothingOnAPipeThatAnotherHasMadeNonBlocking) {
  constexpr int kLines = 500;  // Far more than a pipe holds.
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const UniqueFd reading(ends[0]);
  std::string text;
  std::thread reader;
  {
    const UniqueFd writing(ends[1]);
    fcntl(writing.get(), F_SETFL, O_NONBLOCK);
    LogStream stream(writing.get(), LogFormat::kText);
    for (int i = 0; i < kLines; ++i) stream.log().Get("a").Info(std::string(kKiB, 'x'), {{"n", i}});
    reader = std::thread([&] { text = *ReadAll(reading.get(), kMiB); });
  }
  reader.join();
  EXPECT_EQ(std::ranges::count(text, '\n'), kLines);
  EXPECT_THAT(text, testing::EndsWith(" n=499\n"));
}

TEST(LogStream, CountsWhatAFileDoesNotTakeAndSaysSoOnceItDoes) {
  const test::TempDir temp;
  const std::filesystem::path path = temp.Write("log", "");
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  LogStream stream(file.get(), LogFormat::kText);
  for (int i = 0; i < 3; ++i) stream.log().Get("a").Info("lost");
  const UniqueFd writable(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  ASSERT_EQ(dup3(writable.get(), file.get(), O_CLOEXEC), file.get());
  stream.log().Get("a").Info("kept");
  EXPECT_EQ(stream.dropped_lines(), 3);
  EXPECT_THAT(*ReadFile(path, kKiB), testing::MatchesRegex("[^\n]* count=3\n[^\n]* kept\n"));
}

}  // namespace
}  // namespace hotconf
