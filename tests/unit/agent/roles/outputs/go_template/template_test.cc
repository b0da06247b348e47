// What is hotconf's own. The end-to-end tests hold the rest against Go and Helm themselves.
#include "agent/roles/outputs/go_template/template.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

namespace hotconf::go_template {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kTree = R"(
grace: 90s
version: 1.10
mode: 0755
mask: 0x1F
flag: True
port: "8080"
nothing: null
trap: "{{.grace}}"
hosts: [b, a, b]
db: {user: app, password: hunter2, pool: {size: 4}}
vault: {hunter2: {pin: 1234}}
sites: {web: {port: 80}, api: {}}
)";

const Node& Tree() {
  static const Node kParsed = *ParseDocument(kTree);
  return kParsed;
}

bool IsSecret(const Node& node) {
  return std::set<std::string>{"password", "vault", "hunter2", "pin"}.contains(node.name);
}

Result<Filled> Fill(std::string_view text, const Limits& limits = {},
                    const Node* member = nullptr) {
  const Result<Template> parsed = Template::Parse("main", text, limits);
  if (!parsed.ok()) return parsed.error();
  return Renderer(Tree(), IsSecret, limits).Fill(*parsed, "c0ffee", member);
}

// The text, or the error.
std::string Outcome(std::string_view text, const Limits& limits = {}) {
  const Result<Filled> filled = Fill(text, limits);
  return filled.ok() ? filled->text : filled.error().In("t").ToString();
}

struct Row {
  std::string_view text, outcome;
};

void ExpectOutcomes(std::initializer_list<Row> rows) {
  for (const Row& row : rows) EXPECT_EQ(Outcome(row.text), row.outcome) << row.text;
}

TEST(GoTemplate, PrintsScalarsAsWrittenAndComparesThemByValue) {
  ExpectOutcomes({
      {"{{.grace}} {{.version}} {{.mode}} {{.mask}} {{.flag}}", "90s 1.10 0755 0x1F True"},
      {R"({{printf "%v|%6v|%d|%.1f" .version .mask .mask .version}})", "1.10|  0x1F|31|1.1"},
      {"{{quote .version}} {{list .mode .version}} {{upper .mask}}", R"("1.10" [0755 1.10] 0X1F)"},
      {"{{eq .version 1.1}} {{eq .mask 31}} {{eq .flag true}}", "true true true"},
      {"{{uniq (list .mask 31 31.0 `31`)}}", "[0x1F 31 31]"},
      {"{{add .port .mask}}", "8111"},
      {"{{toJson (list .version .mask .flag .port .nothing)}}", R"([1.10,31,true,"8080",null])"},
  });
}

TEST(GoTemplate, NeverReadsAValueAsATemplate) {
  ExpectOutcomes({{"{{.trap}} {{printf .trap}}", "{{.grace}} {{.grace}}"}});
  EXPECT_THAT(Outcome("{{include .trap .}}"), HasSubstr("no template is named"));
}

TEST(GoTemplate, TakesAFileAsEditorsSaveIt) {
  ExpectOutcomes({{"\xEF\xBB\xBF{{if true -}}\r\n  a\r\n{{-\r\nend}}\r\n", "a\r\n"}});
}

TEST(GoTemplate, SeesTheTreeAsConfdSeesAStore) {
  ExpectOutcomes({
      {R"({{getv "/db/pool/size" | eq "4"}} {{getv "/hosts/1"}} {{getv "/no/such" "d"}})",
       "true a d"},
      {R"({{getvs "/hosts/*"}} {{getvs "/sites/*/port"}} {{getvs "/no/*"}})", "[a b b] [80] []"},
      {R"({{range gets "/db/u*"}}{{.Key}} {{base .Key}}={{.Value}}{{end}})", "/db/user user=app"},
      {R"({{ls "/db"}} {{lsdir "/db/"}} {{ls "/no"}})", "[password pool user] [pool] []"},
      {R"({{exists "/db/user"}} {{exists "/db"}} {{exists "/hosts/3"}})", "true false false"},
      {R"({{(json `{"a": [1.50]}`).a}})", "[1.50]"},
  });
}

TEST(GoTemplate, NamesTheLineAndTheKeyOfAFault) {
  const Row rows[] = {
      {"\n\n{{.db.host}}", "t:3: db.host: is missing"},
      {"{{range .sites}}\n{{.port}}{{end}}", "t:2: sites.api.port: is missing"},
      {"{{.absent | default 1}}", "t:1: absent: is missing"},
      {R"({{index .db "a-b"}})", "t:1: db.a-b: is missing"},
      {R"({{index .db "x" | quote}})", "t:1: db.x: is missing"},
      {R"({{list (index .db "x") | toJson}})", "t:1: db.x: is missing"},
      {R"({{getv "/db/x"}})", "t:1: db.x: is missing"},
      {"{{.grace.unit}}", "t:1: grace: .unit needs a mapping, not a string"},
      {"{{range .port}}{{end}}", "t:1: port: range needs a list"},
      {"{{eq .port 8080}}", "t:1: port: eq cannot compare a string with an integer"},
      {"{{index .hosts 3}}", "t:1: hosts: index is out of range"},
      {R"({{required "set it" .nothing}})", "t:1: nothing: set it"},
      {"{{add .grace 1}}", "t:1: grace: add needs a whole number"},
      {"{{mul 9223372036854775807 2}}", "t:1: mul: gives a number that does not fit"},
      {"{{div -9223372036854775808 -1}}", "t:1: div: gives a number that does not fit"},
      {"{{div 1 0}}", "t:1: div: divides by zero"},
      {"{{fromJson .grace}}", "t:1: grace: fromJson needs one JSON value"},
      {R"({{toJson "\xff"}})", "t:1: toJson: can write only UTF-8"},
      {"{{key}}", "t:1: key: has a value only in a template that is rendered with `each`"},
      {"{{define `a`}}\n{{len}}{{end}}\n{{include `a` .}}", "t:2: len: takes 1 argument, not 0"},
      {"a\n{{if .flag}}\nb", "t:2: {{if}} has no {{end}}"},
      {"{{.a\n\n{{.b}}", "t:1: {{ has no }}"},
      {"{{/*\n*/}}{{port}}", R"(t:2: "port" is not a function)"},
      {"{{.max-size}}", R"(t:1: unexpected "-" in an action; reach such a name with index)"},
  };
  for (const Row& row : rows) {
    EXPECT_THAT(Outcome(row.text), testing::StartsWith(std::string(row.outcome))) << row.text;
  }
  ExpectOutcomes({{R"({{index . "x" | default 1}}{{if index . "x"}}!{{end}})", "1"}});
}

TEST(GoTemplate, QuotesNoSecretInAnError) {
  for (const std::string_view text : {
           "{{required .db.password .nothing}}",
           R"({{required (printf "%d" .db.password) ""}})",
           "{{required (toJson .db) nil}}",
           "{{required (print .) nil}}",
           R"({{required (getvs "/db/*" | join "") nil}})",
           "{{required (index (keys .vault) 0) nil}}",
           "{{define `a`}}{{.db.password}}{{end}}{{required (include `a` .) nil}}",
           "{{range $name, $_ := .vault}}{{required $name nil}}{{end}}",
           "{{range .vault}}{{.absent}}{{end}}",
           "{{range .vault}}{{len .pin}}{{end}}",
           "{{index .sites .db.password}}",
           "{{range $name, $_ := dict .db.password 1}}{{index $ $name}}{{end}}",
           "{{getv .db.password}}",
           "{{include .db.password .}}",
           "{{fromJson .db.password}}",
           "{{b64dec .db.password}}",
           "{{add .db.password 1}}",
       }) {
    const Result<Filled> filled = Fill(text);
    ASSERT_FALSE(filled.ok()) << text;
    EXPECT_THAT(filled.error().ToString(), Not(HasSubstr("hunter2"))) << text;
  }
  ExpectOutcomes({{R"({{.db.password}}{{required (print .db.user " needs it") .nothing}})",
                   "t:1: nothing: app needs it"}});
}

TEST(GoTemplate, KnowsWhichOfItsTextIsFromASecret) {
  Result<Filled> filled = Fill(
      "{{.db.user}}:{{.db.password | b64enc}} {{toJson .db.pool}} {{toYaml .db}} {{.db}} "
      "{{$p := .db.password}}{{or nil $p}} {{range .vault}}{{.pin}}{{end}} {{.grace}}");
  ASSERT_TRUE(filled.ok());
  for (auto span = filled->confidential.rbegin(); span != filled->confidential.rend(); ++span) {
    filled->text.replace(span->offset, span->size, "*");
  }
  EXPECT_EQ(filled->text, R"(app:* {"size":4} * * * * 90s)");
}

TEST(GoTemplate, ReportsOnlyTheNodesThatItReached) {
  const auto reached = [](std::string_view text) {
    std::set<std::string> names;
    const Result<Filled> filled = Fill(text);
    for (const Node* node : filled->reached) names.insert(node->name);
    return names;
  };
  EXPECT_THAT(reached("{{if .db}}{{.db.user}}{{else}}{{.grace}}{{end}}"),
              ElementsAre("db", "user"));
  EXPECT_THAT(reached("{{toJson .db}}"), ElementsAre("db", "password", "pool", "size", "user"));
  EXPECT_THAT(reached("{{len .sites}}"), ElementsAre("api", "sites", "web"));
}

TEST(GoTemplate, HasAMemberAsItsDotAndKey) {
  const Result<Filled> filled = Fill(R"({{key}} {{$.port}} {{getv "/grace"}} {{mark}})", {},
                                     Tree().Find("sites")->Find("web"));
  ASSERT_TRUE(filled.ok());
  EXPECT_EQ(filled->text, "web 80 90s c0ffee");
  EXPECT_TRUE(filled->marked);
  EXPECT_FALSE(Fill("{{if false}}{{mark}}{{end}}")->marked);
}

std::string Repeated(std::string_view text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(GoTemplate, StopsAtEachLimitAndNamesIt) {
  const struct {
    std::string text, limit;
  } cases[] = {
      {"{{template `main` .}}", "depth limit of 500"},
      {"{{include `main` .}}", "depth limit of 500"},
      {"{{$l := 0}}{{range 600}}{{$l = list $l}}{{end}}{{toYaml $l}}", "depth limit of 500"},
      {"{{$l := 0}}{{range 600}}{{$l = list $l}}{{end}}{{uniq $l}}", "depth limit of 500"},
      {"{{$l := 0}}{{range 600}}{{$l = list $l}}{{end}}{{$l}}", "depth limit of 500"},
      {"{{range 9223372036854775807}}{{end}}", "limits.nodes"},
      {"{{until 9223372036854775807}}", "limits.nodes"},
      {"{{$l := 0}}{{range 99}}{{$l = list $l $l}}{{end}}{{toJson $l}}", "limits.nodes"},
      {"{{$s := `a`}}{{range 99}}{{$s = print $s $s}}{{end}}", "limits.entryBytes"},
      {"{{indent 9223372036854775807 `a`}}", "limits.entryBytes"},
      {"{{printf `%999999d` 1}}", "limits.entryBytes"},
      {"{{" + Repeated("(", 5000) + "}}", "limits.depth"},
      {Repeated("{{if 1}}", 5000), "limits.depth"},
      {Repeated("{{1}}", 90'000), "more words than the limit"},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.text.substr(0, 80));
    const Result<Filled> filled = Fill(test.text, {.entry_bytes = 100'000, .nodes = 20'000});
    ASSERT_FALSE(filled.ok());
    EXPECT_EQ(filled.error().code, ErrorCode::kLimit);
    EXPECT_THAT(filled.error().message, HasSubstr(test.limit));
  }
  EXPECT_EQ(Outcome("{{if 0}}" + Repeated("{{else if 0}}", 2000) + "{{else}}last{{end}}"), "last");
}

}  // namespace
}  // namespace hotconf::go_template
