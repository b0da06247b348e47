#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "agent/roles/outputs/render/formats.h"
#include "agent/roles/outputs/render/quoting.h"
#include "agent/roles/outputs/render/template.h"
#include "base/document/document.h"

namespace hotconf::render {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

std::vector<ValuePtr> Values(const std::map<std::string, std::string>& texts) {
  std::vector<ValuePtr> values;
  for (const auto& [key, text] : texts) {
    values.push_back(std::make_shared<Value>(
        Value{.key = key,
              .type = key.ends_with(".yaml") ? ValueType::kYaml : ValueType::kText,
              .secret = key == "password",
              .bytes = MakeBytes(text)}));
  }
  return values;
}

Result<Template::Filled> Fill(std::string_view text, const Limits& limits = {}) {
  const Result<Template> parsed = Template::Parse(text, limits);
  if (!parsed.ok()) return parsed.error();
  return parsed->Fill(Values({{"a.b", "<1 & 2>"},
                              {"app.yaml", "db: {port: 5432, user: null}"},
                              {"broken", "[canary"},
                              {"empty", ""},
                              {"hosts", R"([{"name":"x","tags":[1,2]},{"name":"y","tags":[]}])"},
                              {"off", "false\n"},
                              {"password", "it's {{a.b}}"}}),
                      limits);
}

TEST(Template, Fills) {
  const struct {
    std::string_view name, text, filled;
  } cases[] = {
      {"no HTML escapes", "{{a.b}} {{{ a.b }}}", "<1 & 2> <1 & 2>"},
      {"a value is not a template", "{{password}}", "it's {{a.b}}"},
      {"quoting", "{{password|shell}} {{ empty | json }}", R"('it'\''s {{a.b}}' "")"},
      {"lists", "{{#hosts}}{{name}}:{{#tags}}{{.}},{{/tags}};{{/hosts}}", "x:1,2,;y:;"},
      {"a list as it is", "{{#hosts}}{{tags}}{{/hosts}}", "[1,2][]"},
      {"a document", "{{#app.yaml}}{{db.port}} {{a.b}}{{/app.yaml}}", "5432 <1 & 2>"},
      {"false and empty", "{{#off}}1{{/off}}{{#empty}}2{{/empty}}{{^off}}3{{/off}}", "3"},
      {"no list unless it is JSON", "{{#broken}}{{.}}{{/broken}}", "[canary"},
      {"optional", "{{#no?}}{{no}}{{/no?}}{{^no?}}fallback{{/no?}}", "fallback"},
      {"lines of markup", "a\n {{! why }}\n{{#hosts}}\n {{name}}\n{{/hosts}}\n", "a\n x\n y\n"},
      {"an empty value keeps its line", "{{#a.b}}{{empty}}{{/a.b}}\n", "\n"},
      {"other delimiters", "{{=<% %>=}}\n{{ $x }} <%off%>", "{{ $x }} false\n"},
      {"BOM and CRLF", "\xEF\xBB\xBF{{#a.b}}\r\nx\r\n{{/a.b}}\r\n", "x\r\n"},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.name);
    const auto filled = Fill(test.text);
    ASSERT_TRUE(filled.ok()) << filled.error().ToString();
    EXPECT_EQ(filled->text, test.filled);
  }
}

TEST(Template, RefusesWithTheLine) {
  const struct {
    std::string_view text, error;
  } cases[] = {
      {"\n{{typo}}", "line 2: typo: has no value"},
      {"\n\n{{#typo}}x{{/typo}}", "line 3: typo: has no value"},
      {"{{^typo}}x{{/typo}}", "line 1: typo: has no value"},
      {"{{#hosts}}\n{{nmae}}{{/hosts}}", "line 2: nmae: has no value"},
      {"{{#app.yaml}}{{db.user}}{{/app.yaml}}", "db.user: is null"},
      {"{{#a}}{{.}}{{/a}}", "is a mapping"},
      {"\n{{a.b | xml}}", "line 2: \"xml\" is not one of"},
      {"\n{{#a.b}}", "line 2: Unclosed section"},
      {"\n\n{{", "line 3: Unclosed tag"},
      {"{{> other}}", "partials are not supported"},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.text);
    const auto filled = Fill(test.text);
    ASSERT_FALSE(filled.ok());
    EXPECT_THAT(filled.error().ToString(), HasSubstr(std::string(test.error)));
  }
}

TEST(Template, NamesTheKeysThatItDependsOn) {
  EXPECT_THAT(Fill("{{a.b}}{{^password}}{{unused}}{{/password}}{{#gone?}}{{/gone?}}")->keys,
              ::testing::ElementsAre("a.b", "gone", "password"));
}

TEST(Template, StopsAtTheLimits) {
  EXPECT_EQ(Fill("{{hosts}}", {.entry_bytes = 10}).error().code, ErrorCode::kLimit);
  std::string nested;
  for (int i = 0; i < 40; ++i) nested = "{{#hosts}}" + nested + "{{/hosts}}";
  EXPECT_THAT(Fill(nested, {.nodes = 1000}).error().message, HasSubstr("limits.nodes"));
  EXPECT_THAT(Fill(nested, {.depth = 10}).error().message, HasSubstr("limits.depth"));
}

TEST(RenderAll, RandomTextComesBack) {
  const std::vector<std::string> parts = {"\"", "'",  "\\", "\n",   "\r",     "\t",     " ", "#",
                                          ": ", "no", "é",  "\x7f", "\u2028", "\ufeff", "😀"};
  std::mt19937 random(5);
  std::map<std::string, std::string> texts;
  for (int i = 0; i < 200; ++i) {
    std::string text;
    for (size_t n = random() % 8; n > 0; --n) text += parts[random() % parts.size()];
    texts["k" + text] = text;
  }
  for (const Format kind : {Format::kJson, Format::kYaml}) {
    Errors errors;
    const Result<Node> read = ParseDocument(RenderAll(Values(texts), {kind}, {}, errors));
    ASSERT_TRUE(read.ok()) << read.error().ToString();
    std::map<std::string, std::string> back;
    for (const Node& member : read->children) back[member.name] = member.text;
    EXPECT_EQ(back, texts);
  }
}

TEST(RenderAll, WritesTypedValuesBare) {
  const auto typed = [](std::string key, Value::Parsed parsed) {
    return std::make_shared<const Value>(
        Value{.key = std::move(key), .bytes = MakeBytes("010"), .parsed = std::move(parsed)});
  };
  const std::vector<ValuePtr> values = {typed("a", true), typed("b", int64_t{8}), typed("c", 1e21),
                                        typed("d", {})};
  Errors errors;
  EXPECT_EQ(RenderAll(values, {Format::kYaml}, {}, errors),
            "\"a\": true\n\"b\": 8\n\"c\": 1.0e+21\n\"d\": \"010\"\n");
}

TEST(RenderAll, NamesVariables) {
  Errors errors;
  const auto values = Values({{"server.max-body", "$x"}});
  EXPECT_EQ(RenderAll(values, {Format::kEnv, false, {"APP_"}}, {}, errors),
            "APP_SERVER_MAX_BODY=\"\\$x\"\n");
  EXPECT_EQ(RenderAll(values, {Format::kEnv, false, {"", false}}, {}, errors),
            "server_max_body=\"\\$x\"\n");
}

TEST(RenderAll, RefusesWhatAFormatCannotHold) {
  const struct {
    Format kind;
    std::map<std::string, std::string> texts;
    std::string error;
  } cases[] = {
      {Format::kJson, {{"a", "\xff"}}, "a: is not UTF-8"},
      {Format::kYaml, {{"a", "\xff"}}, "a: is not UTF-8"},
      {Format::kEnv, {{"a", "\xff"}}, "a: is not UTF-8"},
      {Format::kEnv, {{"a", "x\0y"s}}, "a: has a zero byte"},
      {Format::kEnv, {{"a.b", ""}, {"a_b", ""}}, "variable A_B, and so would \"a.b\""},
      {Format::kEnv, {{"1st", ""}}, "`prefix`"},
  };
  for (const auto& test : cases) {
    Errors errors;
    RenderAll(Values(test.texts), {test.kind}, {}, errors);
    EXPECT_THAT(ToString(errors), HasSubstr(test.error));
  }
}

}  // namespace
}  // namespace hotconf::render
