#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/formats/format.h"

namespace hotconf {
namespace {

std::string Written(Format format, std::string_view yaml) {
  Errors errors;
  const std::string text = WriteDocument(format, *ParseDocument(yaml), errors);
  return errors.empty() ? text : ToString(errors);
}

TEST(WriteDocument, KeepsItsForms) {
  const std::string_view typed = "{t: {l: [{x: 0x1F}], e: {}}, n: [True, 1e3, 010, '1'], a.b: .5}";
  EXPECT_EQ(Written(Format::kJson, "{l: [True, 0x1F, 1.50, ~], e: {}}"),
            "{\n  \"l\": [\n    true,\n    31,\n    1.50,\n    null\n  ],\n  \"e\": {}\n}\n");
  EXPECT_EQ(Written(Format::kYaml, typed), R"("t":
  "l":
    - "x": 0x1F
  "e": {}
"n":
  - True
  - 1.0e+3
  - 10
  - "1"
"a.b": 0.5
)");
  EXPECT_EQ(Written(Format::kToml, typed), R"(n = [true, 1e3, 10, "1"]
"a.b" = 0.5

[t]

[[t.l]]
x = 0x1F

[t.e]
)");
  EXPECT_EQ(Written(Format::kIni, R"({s: {a: "x\n\ny", b: ~, t: {c: 90s}}})"),
            "[s]\na = x\n\n\ty\nb =\n\n[s.t]\nc = 90s\n");
  EXPECT_EQ(Written(Format::kEnv, "{a: {b-c: '$x \"'}, l: [1]}"),
            "A_B_C=\"\\$x \\\"\"\nL=\"[1]\"\n");
  EXPECT_EQ(Written(Format::kProperties, R"({a: {"b c": " é😀\n\\"}})"),
            "a.b\\ c=\\ \\u00E9\\uD83D\\uDE00\\n\\\\\n");
}

TEST(WriteDocument, NamesTheKeyThatAFormatCannotHold) {
  const std::pair<Format, std::string_view> cases[] = {
      {Format::kJson, "a: {b: [.inf]}"},
      {Format::kToml, "a: {b: ~}"},
      {Format::kToml, "a: {b: [1, 9223372036854775808]}"},
      {Format::kIni, "a.b: 1"},
      {Format::kIni, "a: {b: [1]}"},
      {Format::kIni, "a: {b: 'x '}"},
      {Format::kIni, R"(a: {b: "x\n#y"})"},
      {Format::kIni, "a: {B: 1, b: 2}"},
      {Format::kIni, "{a: {b: {c: 1}}, a.b: {d: 1}}"},
      {Format::kEnv, R"(a: {b: "\0"})"},
      {Format::kEnv, R"(a: {b: "\ufffe"})"},
      {Format::kEnv, "{a_b: 1, a: {b: 2}}"},
      {Format::kProperties, "a: {b: []}"},
      {Format::kProperties, "{a.b: 1, a: {b: 2}}"},
  };
  for (const auto& [format, yaml] : cases) {
    EXPECT_THAT(Written(format, yaml), ::testing::StartsWith("a.b: ")) << yaml;
  }
}

TEST(WriteDocument, RefusesTextThatIsNotUtf8) {
  Node root = *ParseDocument("a: {b: x}");
  root.children[0].children[0].text = "caf\xe9";
  for (const std::string_view name : kFormatNames) {
    Errors errors;
    WriteDocument(*FormatNamed(name), root, errors);
    EXPECT_THAT(ToString(errors), ::testing::StartsWith("a.b: is not UTF-8")) << name;
  }
}

}  // namespace
}  // namespace hotconf
