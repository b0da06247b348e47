#include "base/kube/wire.h"

#include <gmock/gmock.h>

#include <string>

#include "tests/unit/support/files.h"

namespace hotconf::kube {
namespace {

TEST(LineBuffer, GivesWholeLinesWhereverTheStreamIsCut) {
  const std::string stream = "one\n\ntwo\nrest";
  for (size_t cut = 0; cut <= stream.size(); ++cut) {
    LineBuffer buffer;
    buffer.Append(stream.substr(0, cut));
    const std::string first = buffer.TakeLines();
    buffer.Append(stream.substr(cut));
    EXPECT_TRUE(first.empty() || first.ends_with('\n'));
    EXPECT_EQ(first + buffer.TakeLines(), "one\n\ntwo\n");
    EXPECT_EQ(buffer.size(), 4);
  }
}

TEST(DecodePage, ReadsCapturedLists) {
  const auto read = [](const std::string& name) {
    return *DecodePage(test::ReadProjectFile("tests/vectors/wire/" + name),
                       [](JsonView) { return std::make_shared<int>(); });
  };
  EXPECT_EQ(read("configmap-list.json").continue_token, "");
  const Page page = read("configmap-list-page.json");
  EXPECT_NE(page.continue_token, "");
  EXPECT_NE(page.items.at(0).key.ns, "");
}

TEST(JsonView, ReadsWhatIsMissingOrMistypedAsEmpty) {
  JsonParser parser;
  const JsonView json =
      *parser.Parse(R"({"\u0061": {"b": "\u003c"}, "n": 3, "z": null, "l": [true]})");
  EXPECT_EQ(json["a"]["b"].Text(), "<");
  EXPECT_EQ(json["a"].ToJsonText(), R"({"b":"<"})");
  EXPECT_EQ(json["n"].Int(), 3);
  EXPECT_EQ(json["l"].Items().at(0).ToJsonText(), "true");
  EXPECT_FALSE(json["z"].present() || json["n"]["x"]["y"].present());
  EXPECT_EQ(json["n"].Text(), "");
  EXPECT_EQ(json["a"].Int(7), 7);
  EXPECT_TRUE(json["l"].TextMap().empty() && json["a"].Items().empty());
}

}  // namespace
}  // namespace hotconf::kube
