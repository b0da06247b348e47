#include "base/core/text.h"

#include <gtest/gtest.h>

namespace hotconf {
namespace {

TEST(Glob, StarStopsAtSlashAndDoubleStarCrossesFolders) {
  const struct {
    std::string_view glob, name;
    bool matches;
  } cases[] = {
      {"*.conf", "a.conf", true},
      {"*.conf", "sub/a.conf", false},
      {"*.conf", "a.conf.bak", false},
      {"**/*.json", "a.json", true},
      {"**/*.json", "x/y/a.json", true},
      {"**/a", "ba", false},
      {"x/**/a", "x/a", true},
      {"x/**/a", "x/1/2/a", true},
      {"x/**", "x/1/2", true},
      {"x/**", "y/1", false},
      {"a?c", "abc", true},
      {"a?c", "a/c", false},
      {"*/*", "a/b", true},
      {"a", "A", false},
  };
  for (const auto& test : cases) {
    EXPECT_EQ(MatchesGlob(test.glob, test.name), test.matches) << test.glob << " " << test.name;
  }
}

TEST(Glob, ManyStarsDoNotBacktrack) {
  EXPECT_FALSE(MatchesGlob("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(5000, 'a')));
}

TEST(Base64, RoundTripsEveryLengthAndRefusesWhatIsNotStandard) {
  for (std::string bytes; bytes.size() < 70; bytes += static_cast<char>(bytes.size() * 37)) {
    EXPECT_EQ(Base64Decode(Base64Encode(bytes)), bytes);
  }
  EXPECT_EQ(Base64Decode("aGVs\r\nbG8=\n"), "hello");
  for (const std::string_view bad : {"a", "aGk", "a=Gk", "====", "aG=k", "a$Gk", "aGk=aGk="}) {
    EXPECT_EQ(Base64Decode(bad), std::nullopt) << bad;
  }
}

TEST(Text, IsCutBetweenCharacters) {
  EXPECT_EQ(Utf8Prefix("café", 4), "caf");
  EXPECT_EQ(Utf8Prefix("café", 5), "café");
}

TEST(Text, ShownTextStaysOnOneLine) {
  EXPECT_EQ(Printable("a\nb\x1b[0m"), "a\\nb\\x1b[0m");
  EXPECT_EQ(Quote("a\"\n\xff"), "\"a\\\"\\n\xef\xbf\xbd\"");
  EXPECT_EQ(UrlEncode("a b/c&é"), "a%20b%2Fc%26%C3%A9");
}

}  // namespace
}  // namespace hotconf
