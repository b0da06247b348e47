#include "base/document/yaml.h"

#include <gtest/gtest.h>

#include "base/core/json.h"
#include "base/document/document.h"

namespace hotconf {
namespace {

TEST(Typing, SaysWhichPlainScalarsAreNumbersOrBooleans) {
  const Node node = *ParseDocument("[true, True, no, 0755, 1.50, '7', ~]");
  EXPECT_EQ(ToJsonText(node, Typing::kNone), R"(["true","True","no","0755","1.50","7",null])");
  EXPECT_EQ(ToJsonText(node, Typing::kStated), R"([true,true,"no",755,1.50,"7",null])");
  EXPECT_EQ(ToJsonText(node, Typing::kPortable), R"([true,true,"no","0755",1.50,"7",null])");
  EXPECT_EQ(ToJsonText(node, Typing::kYaml11), R"([true,true,false,493,1.5,"7",null])");
  EXPECT_EQ(ToJsonText(node, Typing::kYaml12), R"([true,true,"no",493,1.5,"7",null])");
}

TEST(WriteYaml, IsReadBackAsItWas) {
  const std::string long_key(2000, 'k');
  for (const char* text :
       {"true", "no", "y", "0755", "1e3", "", "null", "~", "a: b", "a:", "- a", "a #b",
        "two\nlines\n", "\u2028\u0085\x7f\U0001F600", "<<", ".5", long_key.c_str()}) {
    const Json list = Json::array({text, 1, true, nullptr, Json::object(), Json::array()});
    const Json json = {{text, Json::array({list, {{text, list}, {"z", {{text, 0.5}}}}})}};
    for (const YamlQuotes quotes : {YamlQuotes::kAlways, YamlQuotes::kWhereNeeded}) {
      const std::string yaml = WriteYaml(json, quotes);
      const Result<Node> read = ParseDocument(yaml);
      ASSERT_TRUE(read.ok()) << yaml;
      EXPECT_EQ(ToJson(*read, Typing::kYaml11), json) << yaml;
    }
  }
}

TEST(WriteYaml, KeepsItsBytes) {
  EXPECT_EQ(WriteYaml(Json::parse(R"({"b": [{"on": "--v=2", "x": {}}, null], "a": {"c": "1"}})")),
            "a:\n  c: \"1\"\nb:\n  - \"on\": --v=2\n    x: {}\n  - ~\n");
  EXPECT_EQ(WriteYaml({{"a", "\u00e9\x7f\n"}, {"b", 1e21}}, YamlQuotes::kAlways),
            "\"a\": \"\u00e9\\u007f\\n\"\n\"b\": 1.0e+21\n");
  EXPECT_EQ(WriteYaml(Json::object(), YamlQuotes::kAlways), "{}\n");
}

}  // namespace
}  // namespace hotconf
