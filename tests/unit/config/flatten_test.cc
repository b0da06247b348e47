#include <gmock/gmock.h>

#include "layers.h"

namespace hotconf::test {
namespace {

TEST(Flatten, KeepsTextAndGivesDottedKeys) {
  const struct {
    std::string_view name, yaml;
    Texts entries;
  } cases[] = {
      {"Norway",
       "a: NO\nb: \"no\"\nc: 1.10\nd: 010\n",
       {{"a", "NO"}, {"b", "no"}, {"c", "1.10"}, {"d", "010"}}},
      {"nesting and null", "a:\n  b: {c: 1}\n  d:\n", {{"a.b.c", "1"}, {"a.d", ""}}},
      {"a list",
       "l: [1.10, 010, '2', true, ~, {z: a, b: é}]",
       {{"l", R"([1.10,"010","2",true,null,{"z":"a","b":"é"}])"}}},
      {"merge keys",
       "a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}\n",
       {{"a.x", "1"}, {"a.y", "1"}, {"b.x", "1"}, {"b.y", "2"}}},
      {"the first merge wins", "b: {<<: [{x: 1}, {x: 2}]}", {{"b.x", "1"}}},
      {"JSON with tabs",
       "{\n\t\"a\": {\"b\": 1.10},\n\t\"c\": \"\\ud83d\\ude00\"\n}",
       {{"a.b", "1.10"}, {"c", "😀"}}},
      {"JSON keeps the sign of zero", R"({"a": -0, "b": 0})", {{"a", "-0"}, {"b", "0"}}},
      {"a block with a tab in it", "m: |\n  all:\n  \tcc a.c\n", {{"m", "all:\n\tcc a.c\n"}}},
      {"a colon in a key", "{a:b: 1, c:d : ~, 'e:f'}", {{"a:b", "1"}, {"c:d", ""}, {"e:f", ""}}},
      {"two documents", "a: 1\n---\nb: 2\n---\n", {{"a", "1"}, {"b", "2"}}},
      {"only comments", "# nothing\n", {}},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.name);
    const LayerPtr layer = FileLayer(test.yaml);
    EXPECT_EQ(ToString(layer->findings.errors), "");
    EXPECT_EQ(TextsOf(*layer), test.entries);
  }
}

TEST(Flatten, ReadsAFileAsPeopleSaveIt) {
  const Texts clean = {{"a.b", "x y"}, {"doc", "one\ntwo\n"}};
  for (const std::string_view text : {
           "a:\n  b: x y\ndoc: |\n  one\n  two\n",
           "\xEF\xBB\xBF"
           "a:\n  b: x y\ndoc: |\n  one\n  two\n",
           "a:\r\n  b: x y\r\ndoc: |\r\n  one\r\n  two\r\n",
           "---\n\na:  \n  b: x y \t\n\ndoc: | \n  one\n  two",
       }) {
    EXPECT_EQ(TextsOf(*FileLayer(text)), clean) << text;
  }
}

TEST(Flatten, RefusesAmbiguousInputNamingTheLine) {
  using std::string_view_literals::operator""sv;
  const struct {
    std::string_view yaml, cause;
    int line;
  } cases[] = {
      {"port: 1\nport: 2\n", "lines 1 and 2", 2},
      {"a.b: 1\na:\n  b: 2\n", "lines 1 and 3", 3},
      {"{\"a\": 1,\n\"a\": 2}", "lines 1 and 2", 2},
      {"a: &a [*a]\n", "inside its own anchor", 1},
      {"a:\n\tb: 1\n", "tab", 2},
      {"a:\n\t- b\n", "tab", 2},
      {"a:\n  b: 1\n\tc: 2\n", "tab", 3},
      {"a: \"hel\nb: 2\n", "never closed", 2},
      {"a: 1\nb", "no colon", 2},
      {"a:\n  b: 1\n  c:2\n", "no colon and space", 3},
      {"a: é\ndb: {password:hunter2}\n", "no colon and space", 2},
      {"{password:hunter2, user: me}", "no colon and space", 1},
      {"a:\n\u00a0\u00a0b: 1\n", "non-breaking space", 2},
      {"{a: 1},", "stray comma", 1},
      {"a: {{ b }}\n", "in quotes", 1},
      {"a: café\nb: caf\xe9\nc: 1\n", "save it as UTF-8", 2},
      {"a: 1\n\nb: caf\xe9", "save it as UTF-8", 3},
      {"a\0:\0"sv, "save it as UTF-8", 1},
      {"- a\n", "must be a YAML or JSON mapping", 1},
      {"apiVersion: v1\nkind: ConfigMap\nData: {a: b}\n", "letter case", 3},
      {"apiVersion: v1\nkind: configmap\ndata: {a: b}\n", "letter case", 2},
      {"apiVersion: v1\nkind: Secret\ndata: {a: '!'}\n", "base64", 3},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.yaml);
    const Errors errors = FileLayer(test.yaml)->findings.errors;
    ASSERT_THAT(errors, testing::SizeIs(1));
    EXPECT_THAT(errors[0].message, testing::HasSubstr(test.cause));
    EXPECT_EQ(errors[0].line, test.line);
    EXPECT_EQ(errors[0].source, "app.yaml");
  }
}

TEST(Flatten, NamesTheLimitThatWasPassed) {
  const struct {
    std::string_view key, yaml;
    Limits limits;
  } cases[] = {
      {"limits.depth", "a: {b: {c: 1}}", {.depth = 2}},
      {"limits.depth", R"({"a": [[1]]})", {.depth = 2}},
      {"limits.depth", "a: &a [[1]]\nb: [[*a]]", {.depth = 3}},
      {"limits.nodes", "a: [1, 2, 3]", {.nodes = 5}},
      {"limits.aliasNodes", "a: &a [1, 2]\nb: [*a, *a]", {.alias_nodes = 7}},
      {"limits.documents", "a: 1\n---\nb: 1", {.documents = 1}},
      {"limits.entries", "a: 1\nb: 1", {.entries = 1}},
      {"limits.entryBytes", "a: 123456", {.entry_bytes = 5}},
  };
  for (const auto& test : cases) {
    EXPECT_EQ(ToString(FileLayer(test.yaml)->findings.errors), "");
    EXPECT_THAT(ToString(FileLayer(test.yaml, test.limits)->findings.errors),
                testing::HasSubstr(test.key));
  }
}

TEST(Flatten, ManifestsGiveTheirDataAndSecretsStaySecret) {
  const LayerPtr layer = FileLayer(R"(
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, data: {a: 1}, binaryData: {b.gz: H4sIAAAAAAAAA8tIzcnJBwCGphA2BQAAAA==}}
- {apiVersion: apps/v1, kind: Deployment}
---
{apiVersion: v1, kind: Secret, data: {p: b2xk, q: cQ==}, stringData: {p: new}}
)");
  EXPECT_EQ(TextsOf(*layer), (Texts{{"a", "1"}, {"b", "hello"}, {"p", "new"}, {"q", "q"}}));
  for (const EntryPtr& entry : layer->entries) EXPECT_EQ(entry->secret, entry->key >= "p");
  EXPECT_THAT(layer->findings.warnings, testing::SizeIs(1));
}

}  // namespace
}  // namespace hotconf::test
