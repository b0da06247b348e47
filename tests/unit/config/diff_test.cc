#include "config/diff.h"

#include <gtest/gtest.h>

#include <random>

#include "base/core/text.h"

namespace hotconf {
namespace {

TEST(UnifiedDiff, IsAsDiffPrintsIt) {
  EXPECT_EQ(UnifiedDiff("a\n", "a\n", "x", "y"), "");
  EXPECT_EQ(UnifiedDiff("", "a", "x", "y"),
            "--- x\n+++ y\n@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n");
  EXPECT_EQ(
      UnifiedDiff("1\n2\n3\n4\n5\n6\n7\n8\n9\n", "one\n2\n3\n4\n5\n6\n7\n8\n", "x", "y"),
      "--- x\n+++ y\n@@ -1,4 +1,4 @@\n-1\n+one\n 2\n 3\n 4\n@@ -6,4 +6,3 @@\n 6\n 7\n 8\n-9\n");
}

std::string Patched(std::string_view before, std::string_view diff) {
  const std::vector<std::string_view> old_lines = Split(before, '\n');
  std::string after;
  size_t next = 0;
  const auto copy_up_to = [&](size_t end) {
    for (; next < end; ++next) after.append(old_lines.at(next)) += '\n';
  };
  for (const std::string_view line : Split(diff, '\n')) {
    if (line.starts_with("@@")) copy_up_to(std::max(std::stoi(std::string(line.substr(4))), 1) - 1);
    if (line.size() != 2) continue;
    if (line[0] != '+') {
      EXPECT_EQ(old_lines.at(next++), line.substr(1));
    }
    if (line[0] != '-') after.append(line.substr(1)) += '\n';
  }
  copy_up_to(old_lines.size() - 1);
  return after;
}

TEST(UnifiedDiff, TurnsTheOldTextIntoTheNew) {
  std::mt19937 random(1);
  const auto line = [&random] { return std::string{static_cast<char>('a' + random() % 4), '\n'}; };
  for (int round = 0; round < 300; ++round) {
    std::string before;
    std::string after;
    for (size_t lines = round == 0 ? 12'000 : random() % 60; lines > 0; --lines) {
      const std::string kept = line();
      before += random() % 8 == 0 ? "" : kept;
      after += random() % 8 == 0 ? line() + line() : kept;
    }
    ASSERT_EQ(Patched(before, UnifiedDiff(before, after, "x", "y")), after) << round;
  }
}

}  // namespace
}  // namespace hotconf
