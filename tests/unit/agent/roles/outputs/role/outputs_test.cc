#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

#include "agent/roles/outputs/role/content.h"
#include "agent/roles/outputs/role/expand.h"
#include "agent/roles/outputs/role/record.h"
#include "agent/roles/outputs/role/settings.h"
#include "base/core/hash.h"
#include "base/core/json.h"
#include "tests/unit/support/files.h"

namespace hotconf::outputs {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

// From the source "app", from "vault" as a secret, or with no source as a schema's default.
ValuePtr From(const std::string& source, const std::string& key) {
  Value value{
      .key = key, .secret = source == "vault", .bytes = MakeBytes("1"), .hash = Hash::Of("1")};
  if (!source.empty()) {
    value.entry = std::make_shared<Entry>(
        Entry{.origin = std::make_shared<Origin>(Origin{source, {.name = source}})});
  }
  return std::make_shared<const Value>(std::move(value));
}

class Outputs : public ::testing::Test {
 protected:
  std::vector<SettingsPtr> Read(const std::string& yaml) {
    findings_ = {};
    const Node node = *ParseDocument(yaml);
    return ReadSettings(
        Reader(node, findings_.errors, "outputs"),
        {.base = temp_.path(), .sources = {{"app", temp_.path() / "in"}, {"vault"}}});
  }

  // The modes of the first output's files, by name.
  std::map<std::string, mode_t> Compile(const std::string& yaml, std::vector<ValuePtr> values) {
    const std::vector<SettingsPtr> all = Read(yaml);
    EXPECT_THAT(ToString(findings_.errors), IsEmpty());
    const auto compiled = MakeCompiler(all).compile({.values = std::move(values)}, {}, findings_);
    std::map<std::string, mode_t> modes;
    for (const auto& file :
         dynamic_cast<const Contents&>(*compiled).by_output.at(all[0]->name).wanted->files) {
      modes[file.name] = file.mode;
    }
    return modes;
  }

  test::TempDir temp_;
  Findings findings_;
};

TEST_F(Outputs, MistakesInTheAgentFileAreNamed) {
  std::filesystem::create_directory(temp_.path() / "in");
  std::filesystem::create_directory_symlink("in", temp_.path() / "alias");
  temp_.Write("bad.mustache", "\n{{#a}}");
  const struct {
    std::string output, error;
  } cases[] = {
      {"{directry: out}", "the nearest known one is \"directory\""},
      {"{keys: [a]}", "would do nothing"},
      {"{directory: in}", "overlaps the source"},
      {"{directory: alias/sub}", "overlaps the source"},
      {"{directory: .}", "overlaps the source"},
      {"{directory: a}, {directory: ./a/}", "outputs[1].directory: belongs to an earlier"},
      {"{directory: a, name: x}, {directory: b, name: x}",
       "outputs[1].name: belongs to an earlier"},
      {"{directory: a, sources: [ap]}", "the names are: app, vault"},
      {"{directory: a, keys: []}", "picks nothing"},
      {"{directory: a, mode: 420}", "leading zero"},
      {"{directory: a, mode: 0688}", "leading zero"},
      {"{directory: a, mode: 04755}", "leading zero"},
      {"{directory: a, directoryMode: 0644}", "must include 0700"},
      {"{directory: a, group: no-such-group}", "give its number"},
      {"{check: ['true'], mode: 0644}", "needs the output to have a `directory`"},
      {"{check: [cat, '{dir}/a']}", "{dir} needs"},
      {"{directory: a, check: nginx -t}", "no shell splits it"},
      {"{directory: a, check: [ls, {dir}]}", "put it in quotes"},
      {"{directory: a, check: ['{dir}/run']}", "cannot be one of the entries"},
      {"{directory: a, render: [{file: ../x, format: json}]}", "could lead outside"},
      {"{directory: a, render: [{file: x, template: bad.mustache}]}",
       "mustache:2: Unclosed section"},
      {"{directory: a, render: [{file: x, template: gone}]}", "gone: cannot open"},
      {"{notify: {url: 'http://127.0.0.1/', exec: [x]}}", "exactly one of: url, signal, exec"},
      {"{notify: {signal: HUP}}", "needs pidFile or process"},
      {"{notify: {signal: HOP, process: x}}", "is not a signal"},
      {"{notify: {exec: [x], method: PUT}}", "notify.method: unknown key"},
      {"{notify: {exec: [x], timeout: 0s}}", "above zero"},
      {"{notify: [{url: 'ftp://127.0.0.1/'}]}", "notify[0].url"},
      {"{verify: {exec: [grep, '{mark}']}}", "{mark} needs"},
      {"{notify: {exec: [x], attempts: 0}}", "at least 1"},
      {"{restart: {rollout: {kind: Deployment, name: x}}}", "needs an API server"},
  };
  for (const auto& test : cases) {
    Read("[" + test.output + "]");
    EXPECT_THAT(ToString(findings_.errors), HasSubstr(test.error)) << test.output;
  }
}

TEST_F(Outputs, ModesAreOctalHoweverTheyAreWritten) {
  for (const std::string mode : {"0640", "'0640'", "640", "0o640"}) {
    EXPECT_THAT(Compile("[{directory: o, mode: " + mode + "}]", {From("vault", "a")}),
                ElementsAre(Pair("a", 0640)));
  }
}

TEST_F(Outputs, KeysAndSourcesPickTheFiles) {
  const std::vector<ValuePtr> values = {From("app", "a"), From("", "b"), From("vault", "c/d")};
  EXPECT_THAT(Compile("[{directory: o}]", values), ElementsAre(Pair("a", 0644), Pair("c/d", 0600)));
  EXPECT_THAT(Compile("[{directory: o, keys: ['*']}]", values),
              ElementsAre(Pair("a", 0644), Pair("b", 0644)));
  EXPECT_THAT(Compile("[{directory: o, sources: [vault], secretMode: 0440}]", values),
              ElementsAre(Pair("c/d", 0440)));
}

TEST_F(Outputs, ARenderedFileIsPrivateIfASecretIsInIt) {
  temp_.Write("open", "{{a}} {{b}}");
  temp_.Write("closed", "{{c}}");
  EXPECT_THAT(Compile("[{directory: o, copy: [a], render: [{file: j, format: json},"
                      " {file: x, template: open}, {file: y, template: closed}]}]",
                      {From("app", "a"), From("", "b"), From("vault", "c")}),
              ElementsAre(Pair("a", 0644), Pair("j", 0600), Pair("x", 0644), Pair("y", 0600)));
  EXPECT_THAT(findings_.errors, IsEmpty());
}

TEST_F(Outputs, TheVerdictRefusesWhatCouldNotBeWritten) {
  temp_.Write("t", "{{gone}}");
  const struct {
    std::string outputs, key, error;
  } cases[] = {
      {"{directory: o}", "b/../../x", "app: b/../../x: cannot be a file"},
      {"{directory: o}", "..data", "hotconf's own"},
      {"{directory: o}", "a/b", "\"a\" is a file too"},
      {"{directory: o}, {directory: o/certs}", "certs/x", "the folder of another output"},
      {"{directory: o, copy: [b], render: [{file: b, format: env}]}", "b", "has that name"},
      {"{directory: o, render: [{file: x, template: t}]}", "b", "t:1: gone: has no value"},
  };
  for (const auto& test : cases) {
    Compile("[" + test.outputs + "]", {From("app", "a"), From("app", test.key)});
    EXPECT_THAT(ToString(findings_.errors), HasSubstr(test.error));
  }
}

TEST_F(Outputs, LosingAnEntryToAnotherSourceIsWarnedOf) {
  Value value = *From("vault", "a");
  value.overridden = {From("app", "a")->entry};
  EXPECT_THAT(Compile("[{directory: o, sources: [app]}]", {std::make_shared<Value>(value)}),
              IsEmpty());
  EXPECT_THAT(ToString(findings_.warnings), HasSubstr("vault: a: overrides an entry"));
}

TEST_F(Outputs, AnEntryCanBeRefusedByName) {
  EXPECT_THAT(Compile("[{directory: out, refuse: {'**/*.url': no downloads}}]",
                      {From("app", "a.json"), From("app", "b.url")}),
              ElementsAre(Pair("a.json", 0644)));
  EXPECT_THAT(ToString(findings_.errors), HasSubstr("no downloads"));
}

TEST(ExpandEnvironment, FillsWholeNamesOnce) {
  setenv("EXPAND_TEST", "$(EXPAND_UNSET)", 1);
  const auto expand = [](const char* text, bool secret = false) {
    const auto expanded = ExpandEnvironment({.secret = secret, .bytes = MakeBytes(text)});
    return expanded.unset == 0 ? expanded.text : expanded.first_unset;
  };
  EXPECT_EQ(expand("$($(EXPAND_TEST))."), "$($(EXPAND_UNSET)).");
  EXPECT_EQ(expand("$() ${1} $1 $(a b) $(a"), "$() ${1} $1 $(a b) $(a");
  EXPECT_EQ(expand("\n$(EXPAND_UNSET)"), "line 2 uses $(EXPAND_UNSET), which is not set");
  EXPECT_EQ(expand("$(EXPAND_UNSET)", true), "line 1 uses $(<redacted>), which is not set");
}

TEST(Records, EveryMemberComesBack) {
  using namespace delivery;
  const Version version{"id", "print", 7, "mark", Stamps{{"port", "1"}}, "check", true, true};
  const Record record{true,
                      version,
                      Swap{version, true},
                      {{"a", Told::kSpared}, {"b", Told::kAccepted}},
                      true,
                      true,
                      {{"port", ""}},
                      Record::Missing::kAbsent,
                      true,
                      version,
                      true,
                      {{"id", 8, Gate::kVerify, "why", true, true}},
                      Suspect{{{"port", "2"}}, "why", true},
                      "check"};
  const Records records = {{"full", {record, "key"}}, {"new", {}}};
  EXPECT_EQ(*ParseRecords(DumpJson(EncodeRecords(records))), records);
}

TEST(Records, VersionOneIsRead) {
  const Result<Records> read = ParseRecords(R"({"version": 1, "outputs": {"web": {
      "placed": "b2", "placedGeneration": 7, "accepted": {"t1": false},
      "restarts": {"port": {"before": "c3", "running": ""}},
      "verified": "a1", "verifiedGeneration": 6, "onTrial": true,
      "undone": "b2", "undoneBecause": "answered 500"}}})");
  const delivery::Record wanted{
      .live = delivery::Version{.id = "b2", .generation = 7},
      .told = {{"t1", delivery::Told::kOwed}},
      .running = {{"port", ""}},
      .fallback = delivery::Version{.id = "a1",
                                    .generation = 6,
                                    .stamps = delivery::Stamps{{"port", "c3"}},
                                    .verified = true},
      .on_trial = true,
      .rejections = {{.id = "b2",
                      .gate = delivery::Gate::kVerify,
                      .reason = "answered 500",
                      .reported = true}}};
  ASSERT_TRUE(read.ok());
  EXPECT_EQ(*read, (Records{{"web", {wanted}}}));
  for (const char* text : {"", R"({"version": 3})", R"({"version": 1, "outputs": {"a": 1}})"}) {
    EXPECT_FALSE(ParseRecords(text).ok()) << text;
  }
}

}  // namespace
}  // namespace hotconf::outputs
