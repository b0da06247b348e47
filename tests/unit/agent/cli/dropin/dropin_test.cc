#include "agent/cli/dropin/dropin.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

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
  const Invocation invocation{.flags = *flags,
                              .variables = variables,
                              .directory = "/app",
                              .is_executable = [](const auto& path) { return path == "/bin/tell"; },
                              .mode_of = [](const auto& path) -> mode_t {
                                return path == "/shared" ? S_IFDIR | S_ISGID : 0;
                              },
                              .read_file = [](const auto& path) -> Result<std::string> {
                                if (path == "/empty") return std::string("{}\n");
                                if (path == "/tls")
                                  return std::string("tls_server_config: {cert_file: a.crt}");
                                return Error{"is not there"};
                              }};
  Findings findings;
  return {dropin::Translate(tool, Options(invocation, findings)), ToString(findings.errors),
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
      {Webhooks({"-webhook-retries=some"}), "--webhook-retries: must be a whole number"},
      {Webhooks({"-web.listen-address=9533"}), "--web.listen-address: "},
      {Reloader({"--watch-interval=3"}), "--watch-interval: must be a duration"},
      {Reloader({"--listen-address=:1", "--web-config-file=/tls"}), "--web-config-file: "},
      {Translate(K8sSidecar(), {}), "LABEL: is required"},
      {Translate(K8sSidecar(), {}), "FOLDER: is required"},
      {Sidecar({{"RESOURCE", "pod"}}), "RESOURCE: \"pod\" is not one of"},
      {Sidecar({{"HOTCONF_FOLDER_ROOT", "/etc"}}), "HOTCONF_FOLDER_ROOT: must contain FOLDER"}};
  for (const auto& [translated, error] : cases) EXPECT_THAT(translated.errors, HasSubstr(error));
}

TEST(DropIns, WhatTheOriginalStartsWithIsOnlyWarnedOf) {
  const std::pair<Translated, std::string> cases[] = {
      {Webhooks({"stray"}), "argument 3: "},
      {Webhooks({"-webhook-url=localhost"}), "--webhook-url: cannot be called"},
      {Webhooks({"-webhook-status-code=0"}), "--webhook-status-code: "},
      {Translate(PrometheusConfigReloader(), {}), "--watched-dir: "},
      {Reloader({"--config-envsubst-file=/out/a"}), "--config-envsubst-file: "},
      {Reloader({"--reload-url=localhost:9090"}), "--reload-url: cannot be called"},
      {Reloader({"--delay-interval=-1s"}), "--delay-interval: "},
      {Sidecar({{"RESOURCE_NAME", "a/b/c/d"}}), "RESOURCE_NAME: "},
      {Sidecar({{"NAMESPACE", "a b"}}), "NAMESPACE: "},
      {Sidecar({{"DEFAULT_FILE_MODE", "888"}}), "DEFAULT_FILE_MODE: "},
      {Sidecar({{"DEFAULT_FILE_MODE", "7777777777777777"}}), "DEFAULT_FILE_MODE: "},
      {Sidecar({{"DEFAULT_FILE_MODE", "0o"}}), "DEFAULT_FILE_MODE: "},
      {Sidecar({{"HEALTH_PORT", "tcp://192.0.2.7:80"}}), "HEALTH_PORT: "},
      {Sidecar({{"LOG_FORMAT", "text"}}), "LOG_FORMAT: "},
      {Sidecar({{"LOG_TZ", "Europe/Oslo"}}), "LOG_TZ: "},
      {Sidecar({{"WATCH_SERVER_TIMEOUT", "1h"}}), "WATCH_SERVER_TIMEOUT: "},
      {Sidecar({{"REQ_URL", "localhost"}}), "REQ_URL: cannot be called"},
      {Sidecar({{"REQ_URL", "http://localhost"}, {"REQ_METHOD", "PUT"}}), "REQ_METHOD: "}};
  for (const auto& [translated, warning] : cases) {
    EXPECT_THAT(translated.errors, IsEmpty()) << warning;
    EXPECT_THAT(translated.warnings, HasSubstr(warning));
  }
  EXPECT_EQ(Reloader({"--watch-interval=1w1d2h"}).At("/sources/0/rescanInterval"), R"("194h0m0s")");
}

// As a chart gives for a value that is not set. Taken as a path, it would be the working folder.
TEST(DropIns, AnEmptyValueOfARepeatedFlagIsNotGiven) {
  const Translated webhooks = Webhooks({"-volume-dir=", "-webhook-url="});
  EXPECT_EQ(webhooks.errors, "");
  EXPECT_EQ(webhooks.agent_file, Webhooks({}).agent_file);
  EXPECT_EQ(Reloader({"--watched-dir="}).agent_file, Reloader({}).agent_file);
  EXPECT_THAT(Translate(PrometheusConfigReloader(), {"--watched-dir="}).warnings,
              HasSubstr("nothing to watch"));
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
      {"REQ_METOD", "POST"},        {"REQ_BASIC_AUTH_ENCODING", "koi8-r"},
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
            R"([{"blocking":false,"followRedirects":true,"method":"POST","onStart":false,)"
            R"("retry":{"first":"1s","longest":"10s"},"status":200,)"
            R"("tls":{"caFiles":["/etc/ssl/certs"]},"url":"http://localhost/a"}])");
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
  EXPECT_EQ(usual.At("/outputs/0/gather"), R"({"eager":false,"maxDelay":"30s","quiet":"1s"})");
  EXPECT_EQ(usual.At("/metrics"), "absent");
  EXPECT_EQ(usual.At("/outputs/0/notify"),
            R"([{"followRedirects":true,"retry":{"longest":"5s"},"status":200,"timeout":"30s",)"
            R"("tls":{"insecureSkipVerify":true},"url":"http://127.0.0.1:9090/-/reload"}])");
  EXPECT_EQ(Reloader({"--reload-method=signal"}).At("/outputs/0/notify/0/process"),
            R"("prometheus")");
  EXPECT_THAT(Reloader({"--listen-address=:1", "--web-config-file=/empty"}).errors, IsEmpty());
}

TEST(PrometheusConfigReloader, CopiesTheConfigFile) {
  const Translated copying = Reloader({"--config-file=/in/p.yaml.gz", "--watch-interval=0",
                                       "--config-envsubst-file=/out/p.env.yaml"});
  EXPECT_EQ(copying.At("/sources/0/file"), R"("/in/p.yaml.gz")");
  EXPECT_EQ(copying.At("/sources/0/keyTemplate"), R"("p.env.yaml")");
  EXPECT_EQ(copying.At("/outputs/0/directory"), R"("/out")");
  EXPECT_EQ(copying.At("/outputs/1"), "absent");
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
  EXPECT_EQ(usual.At("/outputs/0/notify"),
            R"([{"followRedirects":true,"method":"GET","onStart":true,)"
            R"("retry":{"first":"1.1s","longest":"10s"},"timeout":"10s",)"
            R"("tls":{"caFiles":["/etc/ssl/certs"]},"url":"http://localhost"}])");
  EXPECT_EQ(usual.At("/kubernetes"),
            R"({"maxRetryDelay":"5s","watchGrace":"6s","watchTimeout":"1m0s"})");
  EXPECT_EQ(usual.At("/metrics/listen"), R"(":8080")");
  EXPECT_EQ(usual.log_format, LogFormat::kJson);
}

TEST(PrometheusConfigReloader, VerifiesACertificateUnlessOnLoopback) {
  const auto skips = [](const std::string& url) {
    return Reloader({"--reload-url=" + url}).At("/outputs/0/notify/0/tls/insecureSkipVerify");
  };
  for (const char* url : {"https://localhost/", "https://127.0.0.2:9090/", "https://[::1]/"}) {
    EXPECT_EQ(skips(url), "true") << url;
  }
  for (const char* url : {"https://user:pw@prom.example/", "https://localhost@prom.example/",
                          "https://localhost.example/"}) {
    EXPECT_EQ(skips(url), "absent") << url;
  }
}

TEST(PrometheusConfigReloader, AsksOnlyPrometheusHowASignalWent) {
  const auto asked = [](Words words) {
    words.emplace_back("--reload-method=signal");
    return Reloader(words).At("/outputs/0/notify/0/runtimeInfo/url");
  };
  EXPECT_EQ(asked({}), R"("http://127.0.0.1:9090/api/v1/status/runtimeinfo")");
  EXPECT_EQ(asked({"--process-executable-name=nginx"}), "absent");
  const Translated hidden =
      Reloader({"--reload-method=signal", "--runtimeinfo-url=http://me:canary@localhost/"});
  EXPECT_THAT(WithoutSecrets(hidden.agent_file).dump(), Not(HasSubstr("canary")));
}

TEST(K8sSidecar, AnInitContainerDoesNotWaitForItsProgramForEver) {
  const Translated init = Sidecar({{"METHOD", "LIST"}, {"REQ_URL", "http://localhost"}});
  EXPECT_EQ(init.At("/outputs/0/notify/0/attempts"), "6");
}

TEST(K8sSidecar, LeavesTheProgramsPortToIt) {
  EXPECT_EQ(Sidecar({{"REQ_URL", "http://localhost:8080/reload"}}).At("/metrics"), "absent");
  EXPECT_EQ(Sidecar({{"REQ_URL", "http://jenkins:8080/reload"}}).At("/metrics/listen"),
            R"(":8080")");
}

TEST(K8sSidecar, ClosesSecretsOnlyWhereTheGroupIsHandedOn) {
  EXPECT_EQ(Sidecar({{"FOLDER", "/shared/new"}}).At("/outputs/0/secretMode"), R"("0640")");
  EXPECT_EQ(Sidecar({}).At("/outputs/0/secretMode"), "absent");
  const Translated stated = Sidecar({{"FOLDER", "/shared"}, {"DEFAULT_FILE_MODE", "2644"}});
  EXPECT_EQ(stated.At("/outputs/0/mode") + stated.At("/outputs/0/secretMode"), R"("0644"absent)");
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
  EXPECT_EQ(
      sidecar.At("/outputs/0/notify/0/basicAuth"),
      R"({"encoding":"latin1","optional":true,"password":"canary","usernameFile":"/app/user"})");
  EXPECT_EQ(sidecar.At("/outputs/0/notify/0/body"), R"("\"canary\"")");
  const std::string shown = WithoutSecrets(sidecar.agent_file).dump();
  EXPECT_THAT(shown, Not(HasSubstr("canary")));
  EXPECT_THAT(shown, HasSubstr("http://localhost/r"));
}

}  // namespace
}  // namespace hotconf::dropin
