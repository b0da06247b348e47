#include "config/verdict.h"

#include <gmock/gmock.h>

#include "base/document/document.h"
#include "config/fault.h"
#include "config/own_keys.h"
#include "layers.h"

namespace hotconf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

RulesPtr RulesOf(std::string_view schema, std::vector<Compiler> compilers = {}) {
  Errors errors;
  Rules rules{
      schema.starts_with("builtin:") ? LoadSchema(schema, "", errors) : ParseSchema(schema, errors),
      std::move(compilers)};
  EXPECT_EQ(ToString(errors), "");
  return std::make_shared<const Rules>(std::move(rules));
}

Verdict DecideOn(const RulesPtr& rules, const Texts& data, const Verdict* running = nullptr) {
  return Decide(rules, {{LayerOf(ConfigMap("a", data))}},
                running != nullptr ? running->snapshot.get() : nullptr);
}

std::string TextOf(const Verdict& verdict, std::string_view key) {
  if (!verdict.ok()) return ToString(verdict.errors);
  const Value* value = verdict.snapshot->Find(key);
  return value != nullptr ? value->text() : "(none)";
}

std::vector<std::string> HeldKeys(const Verdict& verdict) {
  std::vector<std::string> keys;
  for (const Hold& hold : verdict.snapshot->holds) keys.push_back(hold.key);
  return keys;
}

TEST(Verdict, TypedValuesAreTrimmedAndCanonical) {
  const struct {
    std::string rule, text, result;
  } cases[] = {
      {"type: string", " a b\r\n", "a b"},
      {"type: string", ", ", ", "},
      {"type: string", " a\nb\n", " a\nb\n"},
      {"type: string, enum: [a]", "a ", "a"},
      {"type: text", " a\n", " a\n"},
      {"type: bool", "T\n", "true"},
      {"type: int32",
       "\xEF\xBB\xBF"
       "010",
       "10"},
      {"type: int64", "+9000000000", "9000000000"},
      {"type: float", "1.50", "1.5"},
      {"type: duration", "90s", "1m30s"},
      {"type: quantity", "0.5", "500m"},
      {"type: regexList", " ^a$ ,, b ", "^a$,b"},
      {"type: json", "{\"a\": 1}\n", "{\"a\": 1}\n"},
      {"type: duration, enum: [1m]", "60s", "1m0s"},
  };
  for (const auto& test : cases) {
    EXPECT_EQ(TextOf(DecideOn(RulesOf("keys: {k: {" + test.rule + "}}"), {{"k", test.text}}), "k"),
              test.result);
  }
}

TEST(Verdict, CollectsEveryErrorWithItsSourceAndKey) {
  const RulesPtr rules = RulesOf(R"(
unknownKeys: reject
keys:
  port: {type: int32, min: 1, max: 65535}
  mode: {type: string, enum: [fast, safe]}
  rules: {type: regexList}
  pin: {type: int32, secret: true}
  needed: {type: string, required: true}
patterns: {"**/*.json": {type: json}, "**": {type: text}}
)");
  const Verdict verdict = DecideOn(rules, {{"port", "0"},
                                           {"mode", "Fast"},
                                           {"rules", "a,("},
                                           {"pin", "canary"},
                                           {"x/a.json", "{\n a: 1}"}});
  std::vector<std::string> errors;
  for (const Error& error : verdict.errors) errors.push_back(error.ToString());
  EXPECT_THAT(
      errors,
      ElementsAre(HasSubstr("ns/a: mode: \"Fast\" is not one of: fast, safe (letter case"),
                  HasSubstr("ns/a: pin: the value is not a whole number"),
                  HasSubstr("ns/a: port: \"0\" is below the minimum of 1"),
                  HasSubstr("ns/a: rules: \"a,(\" is not a list of RE2 patterns"),
                  HasSubstr("ns/a:2: x/a.json: not valid JSON"), HasSubstr("needed: is required")));
  EXPECT_EQ(verdict.snapshot, nullptr);
}

TEST(Verdict, UnknownKeysFollowTheSchemaButOwnKeysAreAlwaysKnown) {
  const Texts data = {{"prot", "1"}, {"log.a.level", "debug"}, {"kubernetes.qps", "5"}};
  const auto with = [](const std::string& policy) {
    return RulesOf("{unknownKeys: " + policy + ", keys: {port: {type: int32}}}");
  };
  const std::string finding =
      "configMap ns/a: prot: unknown key; the nearest one in the schema is \"port\"";
  EXPECT_EQ(ToString(DecideOn(with("reject"), data).errors), finding);
  EXPECT_EQ(ToString(DecideOn(with("warn"), data).warnings), finding);
  EXPECT_EQ(ToString(DecideOn(with("allow"), data).warnings), finding);
  EXPECT_EQ(ToString(DecideOn(with("allow"), {{"prot", "1"}, {"port", "1"}}).warnings), "");
  EXPECT_EQ(ToString(DecideOn(with("allow"), {{"other", "1"}}).warnings), "");
  EXPECT_THAT(ToString(DecideOn(with("allow"), {{"Port", "1"}}).warnings),
              HasSubstr("letter case"));
}

TEST(Verdict, LaterLayersWinAndRememberWhatTheyOverride) {
  const RulesPtr rules = RulesOf("builtin:yunikorn");
  const Verdict verdict = Decide(rules, {{LayerOf(ConfigMap("defaults", {{"a", "1"}, {"b", "1"}}))},
                                         {LayerOf(ConfigMap("configs", {{"a", ""}}))}});
  EXPECT_EQ(TextOf(verdict, "a"), "");
  EXPECT_EQ(verdict.snapshot->Find("a")->overridden.at(0)->origin->source, "defaults");
  EXPECT_EQ(TextOf(verdict, "service.dispatchTimeout"), "5m0s");
  EXPECT_EQ(ToString(verdict.warnings), "");
}

TEST(Verdict, ACollisionWithinASourceNamesBoth) {
  const Verdict verdict =
      Decide(RulesOf("version: 1"),
             {{LayerOf(ConfigMap("a", {{"x", "1"}}), {.source = "s"})},
              {LayerOf(ConfigMap("b", {}, {{"x.gz", HelloGzip()}}), {.source = "s"})}});
  EXPECT_THAT(ToString(verdict.warnings),
              HasSubstr("x.gz in configMap ns/b replaces x in configMap ns/a"));
}

TEST(Verdict, HoldsRestartOnlyChangesInTheSchemasOrder) {
  const RulesPtr rules = RulesOf("builtin:yunikorn");
  const Verdict first =
      DecideOn(rules, {{"kubernetes.qps", "5"}, {"service.schedulingInterval", "1m"}});
  const Texts edit = {
      {"service.clusterId", "new"}, {"service.schedulingInterval", "60s"}, {"live", "1"}};
  const Verdict second = DecideOn(rules, edit, &first);
  EXPECT_THAT(HeldKeys(second), ElementsAre("service.clusterId", "kubernetes.qps"));
  EXPECT_EQ(TextOf(second, "service.clusterId"), "mycluster");
  EXPECT_EQ(TextOf(second, "kubernetes.qps"), "5");
  EXPECT_EQ(second.snapshot->holds[1].wanted->text(), "1000");
  EXPECT_EQ(TextOf(second, "live"), "1");
  EXPECT_EQ(DecideOn(rules, edit, &second).snapshot->holds.at(0).since,
            second.snapshot->holds[0].since);
  EXPECT_FALSE(DecideOn(rules, {{"kubernetes.qps", "x"}}, &first).ok());
}

TEST(Verdict, HoldsAWholeDocumentOnlyWhenARestartOnlyPathChanges) {
  const RulesPtr rules = RulesOf("keys: {app: {type: yaml, restartOnly: [/s/port, /a~1b/0]}}");
  const std::string running = "{s: {port: 1, x: 1}, a/b: [1, 2]}";
  const Verdict first = DecideOn(rules, {{"app", running}});
  const std::string live = "a/b: [1, 3]\ns: {x: 2, port: '1'}";
  EXPECT_EQ(TextOf(DecideOn(rules, {{"app", live}}, &first), "app"), live);
  for (const char* held : {"{s: {port: 2, x: 2}, a/b: [1, 2]}", "{s: {port: 1}, a/b: [0]}", "{}"}) {
    EXPECT_EQ(TextOf(DecideOn(rules, {{"app", held}}, &first), "app"), running);
  }
  EXPECT_EQ(TextOf(DecideOn(rules, {}, &first), "app"), running);
}

TEST(Verdict, ReadsLogLevelsAndSkipsBadOnesWithAWarning) {
  const Verdict verdict = DecideOn(RulesOf("version: 1"), {{"log.level", "Warn\n"},
                                                           {"log.a.level", "-128"},
                                                           {"log.a.b.level", "127"},
                                                           {"log.c.level", ""},
                                                           {"log.d.level", "TRACE"},
                                                           {"log.e.level", "128"},
                                                           {"log..level", "debug"},
                                                           {"log.f g.level", "debug"}});
  EXPECT_EQ(verdict.snapshot->Get<OwnSettings>()->log_levels, (LogLevels{{"", LogLevel::kWarn},
                                                                         {"a", LogLevel::kDebug},
                                                                         {"a.b", LogLevel::kFatal},
                                                                         {"c", LogLevel::kInfo}}));
  EXPECT_THAT(verdict.warnings, testing::SizeIs(2));
}

TEST(Verdict, OnlyControlSourcesAreObeyed) {
  const Texts tenant = {
      {"service.enableConfigHotRefresh", "false"}, {"log.level", "debug"}, {"kubernetes.qps", "x"}};
  const Verdict verdict =
      Decide(RulesOf("version: 1"), {{LayerOf(ConfigMap("ours", {{"log.level", "error"}}))},
                                     {LayerOf(ConfigMap("tenant", tenant), {.control = false})}});
  const OwnSettings& own = *verdict.snapshot->Get<OwnSettings>();
  EXPECT_TRUE(own.hot_refresh);
  EXPECT_EQ(own.log_levels.at(""), LogLevel::kError);
  EXPECT_EQ(own.qps, std::nullopt);
}

TEST(Verdict, AnIsolatedObjectKeepsItsLastGoodContentOrIsLeftOut) {
  const LayerPtr good = LayerOf(ConfigMap("a", {{"a.n", "1"}}));
  const Verdict verdict =
      Decide(RulesOf("patterns: {'*.n': {type: int32}}"),
             {{LayerOf(ConfigMap("a", {{"a.n", "x"}, {"more", "1"}})), true, good},
              {LayerOf(ConfigMap("b", {{"b.n", "2"}}, {{"z.gz", "junk"}})), true},
              {LayerOf(ConfigMap("c", {{"c.n", "3"}})), true}});
  EXPECT_EQ(TextOf(verdict, "a.n"), "1");
  EXPECT_EQ(TextOf(verdict, "more"), "(none)");
  EXPECT_EQ(TextOf(verdict, "b.n"), "(none)");
  EXPECT_EQ(TextOf(verdict, "c.n"), "3");
  EXPECT_THAT(verdict.isolated, testing::SizeIs(2));
}

TEST(Verdict, OfTwoSourcesOfOneObjectOnlyThatAtFaultIsSetAside) {
  const SourceObject object = ConfigMap("app", {{"a.n", "x"}, {"b.n", "2"}});
  const RulesPtr rules = RulesOf("patterns: {'*.n': {type: int32}}");
  const LayerPtr faulty = LayerOf(object, {.source = "a", .keys = {"a.n"}});
  const LayerPtr sound = LayerOf(object, {.source = "b", .keys = {"b.n"}});
  const Verdict verdict = Decide(rules, {{faulty, true}, {sound, true}});
  EXPECT_EQ(TextOf(verdict, "b.n"), "2");
  EXPECT_THAT(verdict.isolated, testing::SizeIs(1));
  EXPECT_THAT(Decide(rules, {{faulty, false}, {sound, true}}).isolated, testing::IsEmpty());
}

TEST(Verdict, ACompilerCanRefuseAndRunsAgainOnlyForItsKeys) {
  int runs = 0;
  const auto compile = [&runs](const Snapshot& draft, const Limits&, Findings& findings) {
    ++runs;
    const Value& value = *draft.FindControl("p");
    if (value.text() == "bad")
      ReportInEntry(value, {{.message = "no", .key = "x", .line = 3}}, findings.errors);
    return std::make_shared<const Compiled>();
  };
  const RulesPtr rules = RulesOf("version: 1", {{"policy", {"p"}, compile}});
  const Verdict first = DecideOn(rules, {{"p", "good"}});
  EXPECT_TRUE(DecideOn(rules, {{"p", "good"}, {"other", "1"}}, &first).ok());
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(ToString(DecideOn(rules, {{"p", "bad"}}, &first).errors), "configMap ns/a:3: p: x: no");
}

TEST(Verdict, ASlipInTheNameOfAGuardsEntryIsAnError) {
  const auto compile = [](const Snapshot&, const Limits&, Findings&) { return nullptr; };
  const RulesPtr rules =
      RulesOf("patterns: {'*': {type: text}}",
              {{.keys = {"lists.yaml"}, .compile = compile, .is_guard = [](std::string_view) {
                  return true;
                }}});
  EXPECT_THAT(TextOf(DecideOn(rules, {{"list.yml", ""}}), "k"), HasSubstr("has no effect"));
  EXPECT_TRUE(DecideOn(rules, {{"list.yml", ""}, {"lists.yaml", ""}}).ok());
}

TEST(Verdict, MergesDocumentsAsAMergePatch) {
  const RulesPtr rules = RulesOf("keys: {k: {type: json, merge: true}}");
  const struct {
    std::string base, patch, merged;
  } cases[] = {
      {R"({"p":1,"q":{"r":2,"s":3}})", R"({"q":{"r":null},"t":4})", R"({"p":1,"q":{"s":3},"t":4})"},
      {R"({"p":[1,2]})", R"({"p":[null]})", R"({"p":[null]})"},
      {R"({"p":null})", R"({"q":{"r":{"s":null}}})", R"({"p":null,"q":{"r":{}}})"},
      {"[1]", R"({"p":1,"q":null})", R"({"p":1})"},
      {R"({"p":1})", "2", "2"},
  };
  for (const auto& test : cases) {
    const Verdict verdict = Decide(rules, {{LayerOf(ConfigMap("a", {{"k", test.base}}))},
                                           {LayerOf(ConfigMap("b", {{"k", test.patch}}))}});
    EXPECT_EQ(ToJsonText(*ParseDocument(TextOf(verdict, "k"))), test.merged);
  }
}

TEST(Verdict, NoSourceWithoutControlIsMergedIntoWhatIsObeyed) {
  const auto compile = [](const Snapshot&, const Limits&, Findings&) { return nullptr; };
  const RulesPtr rules =
      RulesOf("keys: {k: {type: yaml, merge: true}}", {{"policy", {"k"}, compile}});
  const LayerPtr ours = LayerOf(ConfigMap("ours", {{"k", "a: 1"}}));
  const LayerPtr tenant = LayerOf(ConfigMap("tenant", {{"k", "b: 1"}}), {.control = false});
  EXPECT_EQ(Decide(rules, {{tenant}, {ours}}).snapshot->FindControl("k")->text(), "a: 1");
  EXPECT_EQ(Decide(rules, {{ours}, {tenant}}).snapshot->FindControl("k")->text(), "a: 1");
}

TEST(Verdict, TheDigestCoversValuesButNeitherOriginsNorSecrets) {
  const RulesPtr rules = RulesOf("keys: {t: {type: duration}, s: {type: string, secret: true}}");
  const auto digest = [&rules](const std::string& object, const Texts& data) {
    return Decide(rules, {{LayerOf(ConfigMap(object, data))}}).snapshot->digest;
  };
  EXPECT_EQ(digest("a", {{"t", "60s"}, {"s", "1"}}), digest("b", {{"t", "1m"}, {"s", "2"}}));
  EXPECT_NE(digest("a", {{"t", "60s"}}), digest("a", {{"t", "61s"}}));
  EXPECT_NE(digest("a", {{"t", "60s"}}), digest("a", {{"t", "60s"}, {"s", "1"}}));
}

TEST(Schema, RefusesRulesThatCannotHold) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"keys: {k: {tpye: int32}}", "nearest known one is \"type\""},
      {"keys: {k: {type: Int32}}", "letter case"},
      {"keys: {k: {type: int32, default: x}}", "keys.k.default: not a whole number"},
      {"keys: {k: {type: int32, min: 5, default: 1}}", "below the minimum"},
      {"keys: {k: {type: int32, min: 5, max: 1}}", "keys.k.max: below the minimum"},
      {"keys: {k: {type: string, min: 1}}", "min and max are for"},
      {"keys: {k: {type: yaml, restartOnly: [a.b]}}", "JSON Pointer"},
      {"keys: {k: {type: string, required: true, default: a}}", "cannot both"},
      {"patterns: {'*': {type: string, default: a}}", "a pattern cannot"},
      {"keys: {k: {type: text, merge: true}}", "is for the types yaml, json and toml"},
      {"version: 2", "not one of: 1"},
  };
  for (const auto& [text, cause] : cases) {
    Errors errors;
    ParseSchema(text, errors);
    EXPECT_THAT(ToString(errors), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace hotconf::test
