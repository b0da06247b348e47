#include "agent/cli/dropin/dropin.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "agent/cli/dropin/tool.h"

namespace hotconf::dropin {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string, std::less<>>;

struct Translated : Translation {
  std::string errors;
  std::string warnings;

  // As compact JSON.
  std::string At(const std::string& pointer) const {
    const Json::json_pointer path(pointer);
    return agent_file.contains(path) ? agent_file.at(path).dump() : "absent";
  }
};

Translated Translate(const Tool& tool, const Words& words, const Variables& variables = {}) {
  const Result<Arguments> flags = ParseGoFlags(words, tool.command.flags);
  if (!flags.ok()) return {{}, flags.error().message};
  const Invocation invocation{
      .flags = *flags,
      .variables = variables,
      .directory = "/app",
      .is_executable = [](const auto& path) { return path == "/bin/tell"; },
      .read_file = [](const auto& path) { return path == "/empty" ? "{}\n" : "http2: true"; }};
  Findings findings;
  return {tool.translate(Options(invocation, findings)), ToString(findings.errors),
          ToString(findings.warnings)};
}

Translated Webhooks(Words words) {
  words.insert(words.begin(), {"-volume-dir=in", "-webhook-url=http://localhost/a"});
  return Translate(ConfigmapReload(), words);
}

Translated Reloader(Words words) {
  words.emplace_back("--watched-dir=/rules");
  return Translate(PrometheusConfigReloader(), words, {{"POD_NAME", "prometheus-k8s-12"}});
}

Translated Sidecar(Variables variables, const Words& words = {}) {
  variables.insert({{"LABEL", "team"}, {"FOLDER", "/srv/app/"}});
  return Translate(K8sSidecar(), words, variables);
}

TEST(GoFlags, TakeEitherDashAndEitherSeparator) {
  const Words words = {
      "-volume-dir", "a", "--volume-dir", "-b", "-volume-dir=c=", "--volume-dir=", "-h"};
  const Result<Arguments> flags = ParseGoFlags(words, ConfigmapReload().command.flags);
  ASSERT_TRUE(flags.ok());
  EXPECT_THAT(flags->All("--volume-dir"), ElementsAre("a", "-b", "c=", ""));
  EXPECT_TRUE(flags->Has("--help"));
}

TEST(DropIns, MistakesAreRefusedByName) {
  const std::pair<Translated, std::string> cases[] = {
      {Translate(ConfigmapReload(), {}), "--volume-dir: is required"},
      {Translate(ConfigmapReload(), {}), "--webhook-url: is required"},
      {Webhooks({"-webhook-uri=x"}),
       "--webhook-uri is not supported; the nearest flag is --webhook-url"},
      {Webhooks({"-webhook-method"}), "--webhook-method needs a value"},
      {Webhooks({"stray"}), "argument 3 is not a flag"},
      {Webhooks({"-webhook-url=localhost"}), "--webhook-url: must be a URL"},
      {Webhooks({"-webhook-status-code=ok"}), "--webhook-status-code: must be a whole number"},
      {Webhooks({"-web.listen-address=9533"}), "--web.listen-address: "},
      {Translate(PrometheusConfigReloader(), {}), "--watched-dir: is required"},
      {Reloader({"--config-envsubst-file=/out/a"}), "--config-file: is required"},
      {Reloader({"--watch-interval=3"}), "--watch-interval: must be a duration"},
      {Reloader({"--listen-address=:1", "--web-config-file=/tls"}), "--web-config-file: "},
      {Translate(K8sSidecar(), {}), "LABEL: is required"},
      {Translate(K8sSidecar(), {}), "FOLDER: is required"},
      {Sidecar({{"RESOURCE", "pod"}}), "RESOURCE: \"pod\" is not one of"},
      {Sidecar({{"RESOURCE_NAME", "a/b/c/d"}}), "RESOURCE_NAME: "},
      {Sidecar({{"NAMESPACE", "a b"}}), "NAMESPACE: "},
      {Sidecar({{"DEFAULT_FILE_MODE", "888"}}), "DEFAULT_FILE_MODE: "},
      {Sidecar({{"DEFAULT_FILE_MODE", "7777777777777777"}}), "DEFAULT_FILE_MODE: "},
      {Sidecar({{"DEFAULT_FILE_MODE", "0o"}}), "DEFAULT_FILE_MODE: "},
      {Sidecar({{"HOTCONF_FOLDER_ROOT", "/etc"}}), "HOTCONF_FOLDER_ROOT: must contain FOLDER"},
      {Sidecar({{"REQ_URL", "http://localhost"}, {"REQ_METHOD", "PUT"}}), "REQ_METHOD: "}};
  for (const auto& [translated, error] : cases) EXPECT_THAT(translated.errors, HasSubstr(error));
}

// As a chart gives for a value that is not set. Taken as a path, it would be the working folder.
TEST(DropIns, AnEmptyValueOfARepeatedFlagIsNotGiven) {
  const Translated webhooks = Webhooks({"-volume-dir=", "-webhook-url="});
  EXPECT_EQ(webhooks.errors, "");
  EXPECT_EQ(webhooks.agent_file, Webhooks({}).agent_file);
  EXPECT_EQ(Reloader({"--watched-dir="}).agent_file, Reloader({}).agent_file);
  EXPECT_THAT(Translate(PrometheusConfigReloader(), {"--watched-dir="}).errors,
              HasSubstr("--watched-dir: is required"));
}

TEST(DropIns, WhatHasNoEffectIsWarnedOfByName) {
  for (const char* flag :
       {"--runtimeinfo-url", "--auto-gomemlimit-ratio", "--process-executable-name"}) {
    EXPECT_THAT(Reloader({flag, "1"}).warnings, HasSubstr(flag));
  }
  const Variables idle = {
      {"LOG_CONFIG", "/log.yaml"},  {"LOG_TZ", "LOCAL"},
      {"ENABLE_5XX", "true"},       {"DISABLE_X509_STRICT_VERIFICATION", "true"},
      {"METHOD", "list"},           {"SLEEP_TIME", "5"},
      {"UNIQUE_FILENAMES", "yes"},  {"WATCH_CLIENT_TIMEOUT", "30"},
      {"REQ_PAYLOAD", "{}"},        {"REQ_RETRY_READ", "1"},
      {"REQ_METOD", "POST"},        {"REQ_BASIC_AUTH_ENCODING", "latin1"},
      {"RESOURCE_NAME", "secret/a"}};
  for (const auto& [name, value] : idle) {
    const Translated sidecar = Sidecar({{"REQ_URL", "http://localhost"}, {name, value}});
    EXPECT_THAT(sidecar.errors, IsEmpty());
    EXPECT_THAT(sidecar.warnings, HasSubstr(name + ": "));
  }
  EXPECT_THAT(Sidecar({{"REQ_METHOD", "POST"}}).warnings, HasSubstr("REQ_URL is not set"));
  EXPECT_THAT(Sidecar({{"LABEL_VALUE", ""}, {"LOG_CONFIG", ""}}).warnings, IsEmpty());
}

TEST(ConfigmapReload, HasTheOriginalsDefaults) {
  const Translated usual = Webhooks({});
  EXPECT_THAT(usual.errors + usual.warnings, IsEmpty());
  EXPECT_EQ(usual.At("/sources/0/directory"), R"("/app/in")");
  EXPECT_EQ(usual.At("/metrics/listen"), R"(":9533")");
  EXPECT_EQ(usual.At("/outputs/0/notify"),
            R"([{"attempts":1,"method":"POST","onStart":false,)"
            R"("retry":{"first":"10s","longest":"10s"},"status":200,"url":"http://localhost/a"}])");
}

TEST(ConfigmapReload, RetriesCountAttempts) {
  EXPECT_EQ(Webhooks({"-webhook-retries=3"}).At("/outputs/0/notify/0/attempts"), "3");
  EXPECT_EQ(Webhooks({"-webhook-retries", "-1"}).At("/outputs/0/notify/0/attempts"), "absent");
  const Translated never = Webhooks({"-webhook-retries=0"});
  EXPECT_EQ(never.At("/outputs"), "absent");
  EXPECT_THAT(never.warnings, HasSubstr("--webhook-retries"));
}

TEST(PrometheusConfigReloader, HasTheOriginalsDefaults) {
  const Translated usual = Reloader({});
  EXPECT_THAT(usual.errors + usual.warnings, IsEmpty());
  EXPECT_EQ(usual.At("/sources/0/rescanInterval"), R"("3m0s")");
  EXPECT_EQ(usual.At("/sources/0/settle"), R"("1s")");
  EXPECT_EQ(usual.At("/metrics"), "absent");
  EXPECT_EQ(usual.At("/outputs/0/notify"),
            R"([{"retry":{"longest":"5s"},"status":200,"timeout":"30s",)"
            R"("url":"http://127.0.0.1:9090/-/reload"}])");
  EXPECT_EQ(Reloader({"--reload-method=signal"}).At("/outputs/0/notify/0/process"),
            R"("prometheus")");
  EXPECT_THAT(Reloader({"--listen-address=:1", "--web-config-file=/empty"}).errors, IsEmpty());
}

TEST(PrometheusConfigReloader, CopiesTheConfigFileAndOnlyWatchesTheRest) {
  const Translated copying = Reloader({"--config-file=/in/p.yaml.gz", "--watch-interval=0",
                                       "--config-envsubst-file=/out/p.env.yaml"});
  EXPECT_EQ(copying.At("/sources/0/keys"), R"(["p.yaml"])");
  EXPECT_EQ(copying.At("/sources/0/keyTemplate"), R"("p.env.yaml")");
  EXPECT_EQ(copying.At("/outputs/0/directory"), R"("/out")");
  EXPECT_EQ(copying.At("/outputs/1/sources"), R"(["watched-1"])");
  EXPECT_EQ(copying.At("/outputs/1/directory"), "absent");
  EXPECT_EQ(copying.variables.at("STATEFULSET_ORDINAL_NUMBER"), "12");
  EXPECT_EQ(copying.ending, Translation::Ending::kWritten);
}

TEST(K8sSidecar, HasTheOriginalsDefaults) {
  const Translated usual = Sidecar({{"REQ_URL", "http://localhost"}, {"REQ_RETRY_CONNECT", "10"}});
  EXPECT_THAT(usual.errors + usual.warnings, IsEmpty());
  EXPECT_EQ(usual.At("/sources/0/configMap"), R"({"selector":"team"})");
  EXPECT_EQ(usual.At("/sources/1"), "absent");
  EXPECT_EQ(usual.At("/outputs/0/directory"), R"("/srv/app")");
  EXPECT_EQ(usual.At("/outputs/0/mode"), R"("0644")");
  EXPECT_EQ(
      usual.At("/outputs/0/notify"),
      R"([{"attempts":6,"method":"GET","onStart":true,)"
      R"("retry":{"first":"1.1s","longest":"2m0s"},"timeout":"10s","url":"http://localhost"}])");
  EXPECT_EQ(usual.At("/kubernetes"),
            R"({"maxRetryDelay":"5s","watchGrace":"6s","watchTimeout":"1m0s"})");
  EXPECT_EQ(usual.At("/metrics/listen"), R"(":8080")");
  EXPECT_EQ(usual.log_format, LogFormat::kJson);
}

TEST(K8sSidecar, NamesReplaceTheLabelWhereTheyApply) {
  const Translated named = Sidecar({{"RESOURCE", "both"},
                                    {"LABEL_VALUE", "1"},
                                    {"NAMESPACE", "a, b,a"},
                                    {"RESOURCE_NAME", "configmap/x,b/secret/y"}});
  EXPECT_EQ(named.At("/sources/0/secret"), R"({"namespace":"a","selector":"team=1"})");
  EXPECT_EQ(named.At("/sources/1/secret"), R"({"name":"y","namespace":"b"})");
  EXPECT_EQ(named.At("/sources/2/configMap"), R"({"name":"x","namespace":"a"})");
  EXPECT_EQ(named.At("/sources/3/configMap"), R"({"name":"x","namespace":"b"})");
  EXPECT_EQ(named.At("/sources/4"), "absent");
  EXPECT_EQ(Sidecar({{"NAMESPACE", "ALL"}}).At("/sources/0/configMap/namespace"), R"("*")");
}

TEST(K8sSidecar, AScriptGoesThroughShUnlessItIsExecutable) {
  EXPECT_EQ(Sidecar({{"SCRIPT", "/bin/tell"}}).At("/outputs/0/notify/0/exec"), R"(["/bin/tell"])");
  EXPECT_EQ(Sidecar({{"SCRIPT", "a b"}}).At("/outputs/0/notify/0/exec"), R"(["sh","/app/a b"])");
}

TEST(K8sSidecar, SecretsAreUsedButNotShown) {
  const Translated sidecar = Sidecar({{"REQ_URL", "http://me:canary@localhost/r?token=canary"},
                                      {"REQ_METHOD", "POST"},
                                      {"REQ_PAYLOAD", "canary"},
                                      {"REQ_PASSWORD", "canary"}},
                                     {"--req-username-file=user"});
  EXPECT_EQ(sidecar.At("/outputs/0/notify/0/basicAuth"),
            R"({"password":"canary","usernameFile":"/app/user"})");
  EXPECT_EQ(sidecar.At("/outputs/0/notify/0/body"), R"("\"canary\"")");
  const std::string shown = WithoutSecrets(sidecar.agent_file).dump();
  EXPECT_THAT(shown, Not(HasSubstr("canary")));
  EXPECT_THAT(shown, HasSubstr("http://localhost/r"));
}

}  // namespace
}  // namespace hotconf::dropin
