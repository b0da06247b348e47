#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/formats/format.h"

namespace hotconf {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string ReadAsJson(Format format, std::string_view text, const Limits& limits = {}) {
  const Result<std::vector<Node>> documents = ReadDocuments(format, text, limits);
  if (!documents.ok()) return documents.error().ToString();
  return documents->empty() ? "nothing" : ToJsonText(documents->front(), Typing::kStated);
}

std::string Repeated(std::string_view piece, size_t count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

TEST(FormatOfFile, GoesByTheName) {
  const std::pair<std::string_view, Format> cases[] = {
      {"/etc/a.toml", Format::kToml},   {"A.Properties.GZ", Format::kProperties},
      {"a.json", Format::kJson},        {"a.yml", Format::kYaml},
      {"/app/.env", Format::kEnv},      {".env.local", Format::kEnv},
      {"prod.env", Format::kEnv},       {".env.yaml", Format::kYaml},
      {"php.ini", Format::kIni},        {"my.cnf", Format::kIni},
      {"a.toml/config", Format::kYaml}, {"env", Format::kYaml},
      {"app.conf", Format::kYaml},      {"", Format::kYaml},
  };
  for (const auto& [name, format] : cases) EXPECT_EQ(*FormatOfFile(name), format) << name;
  EXPECT_THAT(FormatOfFile("pom.XML").error().message, HasSubstr(".xml"));
  EXPECT_THAT(FormatOfFile("a.jsonc.gz").error().message, HasSubstr(".jsonc"));
}

TEST(ReadDocuments, FollowsEachFormatsOwnRules) {
  const struct {
    Format format;
    std::string_view text, json;
  } cases[] = {
      {Format::kToml,
       "z = \"Note: x\"\na.b = 0x1F\n[[t]]\nf = 1_0.5\n[[t]]\nd = 1979-05-27 07:32:00Z",
       R"({"z":"Note: x","a":{"b":31},"t":[{"f":10.5},{"d":"1979-05-27 07:32:00Z"}]})"},
      {Format::kToml, "a = {\"é€\" = [+1, true ,-0.0], b=2} # c",
       R"({"a":{"é€":[1,true,-0.0],"b":2}})"},
      {Format::kToml, "# none\n", "nothing"},
      {Format::kIni, "top: 1\n[a.b] ; c\nKey = x ; y\n  more\n\n  # c\n  end\n\nnext=\n[e]",
       R"({"top":"1","a.b":{"Key":"x ; y\nmore\n\nend","next":""},"e":{}})"},
      {Format::kIni, "[s]\n\ta = 1\n\tb = \"2\"\n", R"({"s":{"a":"1","b":"\"2\""}})"},
      {Format::kIni, "; none\n", "nothing"},
      {Format::kEnv, "AUTH=Authorization: Bearer x \nexport  B = 1 # c\nC=#f\nD= #c\nexport=2",
       R"({"AUTH":"Authorization: Bearer x","B":"1","C":"#f","D":"","export":"2"})"},
      {Format::kEnv, "A='a'\\''b' #c\nB=\"\\$x\\n\n\\\ny\"\nC=it's $HOME\\ \nA2=a\\\nb",
       R"({"A":"a'b","B":"$x\\n\ny","C":"it's $HOME ","A2":"ab"})"},
      {Format::kEnv, "A=1\nB=2\nA=3\n", R"({"A":"3","B":"2"})"},
      {Format::kEnv, "# none", "nothing"},
      {Format::kProperties,
       "color: #ff0000\nm caf\\u00e9 \n! c \\\na\\ b==\\\n  \\ud83d\\ude00\\\\\nbare",
       R"({"color":"#ff0000","m":"café ","a b":"=😀\\","bare":""})"},
      {Format::kProperties, "a=1\ra=2\\", R"({"a":"2"})"},
  };
  for (const auto& test : cases) EXPECT_EQ(ReadAsJson(test.format, test.text), test.json);
}

TEST(ReadDocuments, KeepsTheSpellingAndLineOfTomlValues) {
  const Node root = ReadDocuments(Format::kToml, "\r\na = 0o17\r\n'é' = [1e3, -inf]\r\n")->front();
  EXPECT_EQ(root.Find("a")->text, "0o17");
  EXPECT_EQ(root.Find("a")->line, 2);
  EXPECT_EQ(root.Find("é")->children.at(0).text, "1e3");
  EXPECT_EQ(root.Find("é")->children.at(1).text, "-inf");
  EXPECT_EQ(root.Find("é")->children.at(1).type, Node::Type::kFloat);
}

TEST(ReadDocuments, NamesTheLineOfAFaultAndNeverItsValue) {
  const std::tuple<Format, std::string_view, std::string_view> cases[] = {
      {Format::kToml, "\na = 7777777777777777777777", "not representable"},
      {Format::kToml, "\na = 1.7777e7777", "TOML"},
      {Format::kToml, "\na = t7777", "expected 'true'"},
      {Format::kToml, "a = 1\na = 7777", "cannot redefine"},
      {Format::kToml, "\n[.]", "TOML"},
      {Format::kIni, "[s]\n7777", "key = value"},
      {Format::kIni, "\n[7777", "closing ]"},
      {Format::kIni, "\n[s] a=7777", "text follows"},
      {Format::kIni, "a=1\na=7777", "given twice"},
      {Format::kIni, "[s]\n[s]", "given twice"},
      {Format::kEnv, "A=1\n7777", "NAME=value"},
      {Format::kEnv, "A=1\nB=\"7777\nC=2\n", "never closed"},
      {Format::kEnv, "A=1\nB='77' 77", "text follows"},
      {Format::kProperties, "a=1\nb=C:\\users7777", "four hexadecimal digits"},
      {Format::kProperties, "a=1\nb=7777\\ud83d", "surrogate"},
      {Format::kProperties, "a=1\nb=7777\xe9", "UTF-8"},
  };
  for (const auto& [format, text, cause] : cases) {
    SCOPED_TRACE(text);
    const Result<std::vector<Node>> read = ReadDocuments(format, text);
    ASSERT_FALSE(read.ok());
    EXPECT_EQ(read.error().line, 2);
    EXPECT_THAT(read.error().message, HasSubstr(cause));
    EXPECT_THAT(read.error().message, Not(HasSubstr("77")));
  }
}

TEST(ReadDocuments, RefusesWhatIsPastALimitByItsName) {
  const Limits limits{.entries = 2, .nodes = 1000};
  const std::tuple<Format, std::string, std::string_view> cases[] = {
      {Format::kToml, Repeated("a.", 200'000) + "a = 1", "limits.entries"},
      {Format::kToml, "a = " + Repeated("[", 200'000), "limits.depth"},
      {Format::kToml, "a = [" + Repeated("1.5,", 2000) + "]", "limits.nodes"},
      {Format::kIni, Repeated("a=1\n", 2000), "limits.nodes"},
      {Format::kEnv, "A=\nB=\nC=", "limits.entries"},
      {Format::kProperties, "a\nb\nc", "limits.entries"},
  };
  for (const auto& [format, text, limit] : cases) {
    EXPECT_THAT(ReadAsJson(format, text, limits), HasSubstr(limit));
  }
  EXPECT_THAT(ReadAsJson(Format::kToml, "[" + Repeated("a.", 100'000) + "a]"),
              HasSubstr("limits.depth"));
  const std::string marks = Repeated(".[{,=", 500);
  EXPECT_EQ(ReadAsJson(Format::kToml, "a = '''" + marks + "'''' # " + marks, limits),
            R"({"a":")" + marks + R"('"})");
}

}  // namespace
}  // namespace hotconf
