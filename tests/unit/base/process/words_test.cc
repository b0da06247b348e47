#include "base/process/words.h"

#include <gtest/gtest.h>

namespace hotconf {
namespace {

TEST(SplitWords, FollowsAShellsQuotes) {
  const struct {
    std::string_view command;
    std::vector<std::string> words;
  } cases[] = {
      {" a \t b\n", {"a", "b"}},
      {R"(a 'b "c\' "d 'e'"f '')", {"a", R"(b "c\)", "d 'e'f", ""}},
      {R"(a "\$\"\\\n" \n\ b)", {"a", R"($"\\n)", "n b"}},
      {"a \\\n b", {"a", "b"}},
      {"a $X ~ * '&&' b|c", {"a", "$X", "~", "*", "&&", "b|c"}},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.command);
    const Result<std::vector<std::string>> words = SplitWords(test.command);
    ASSERT_TRUE(words.ok());
    EXPECT_EQ(*words, test.words);
  }
}

TEST(SplitWords, RefusesWhatWouldNotRunAsItReads) {
  for (const char* command : {"", "'' a", "a 'b", "a \"b\\\"", "a | b", "a || b", "a && b"}) {
    EXPECT_FALSE(SplitWords(command).ok()) << command;
  }
}

}  // namespace
}  // namespace hotconf
