#include <chrono>

#include "agent/cli/dropin/series.h"
#include "agent/cli/dropin/tool.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/http_client/message.h"
#include "base/http_server/address.h"
#include "config/gunzip.h"

namespace hotconf::dropin {
namespace {

using namespace std::chrono_literals;

constexpr const char* kPrometheusReloaderDetails = R"(Example:
  hotconf prometheus-config-reloader --watched-dir=/etc/config --listen-address=:8080)";

Json ReloadTarget(const Options& options) {
  const Duration wait = options.Time("--retry-interval", 5s);
  const Duration timeout = options.Time("--reload-timeout", 30s);
  if (wait == 0s) options.Fail("--retry-interval", "must be above zero");
  if (timeout == 0s) options.Fail("--reload-timeout", "must be above zero");
  Json target = {{"timeout", FormatDuration(timeout)},
                 {"retry", {{"longest", FormatDuration(wait)}}}};
  options.Ignore("--runtimeinfo-url", "a signal counts as accepted once it is sent");
  if (options.OneOf("--reload-method", {"http", "signal"}) == "signal") {
    options.Ignore("--reload-url", "--reload-method is signal");
    target["signal"] = "HUP";
    target["process"] = options.Text("--process-executable-name", "prometheus");
    return target;
  }
  options.Ignore("--process-executable-name", "--reload-method is http");
  const std::string url = options.Text("--reload-url", "http://127.0.0.1:9090/-/reload");
  options.Check("--reload-url", net::CheckUrl(url));
  target["url"] = url;
  target["status"] = 200;
  // As in the original: a pod's certificate does not name localhost.
  if (ToLower(url).starts_with("https:")) target["tls"]["insecureSkipVerify"] = true;
  return target;
}

// The digits that end the pod's name.
std::string Ordinal(const Options& options) {
  const std::string pod =
      options.Text(options.Text("--statefulset-ordinal-from-envvar", "POD_NAME"));
  return pod.substr(pod.find_last_not_of("0123456789") + 1);
}

// A `file` source would take the file apart, so it is picked from its folder.
Json ConfigFileSource(const Options& options) {
  const std::filesystem::path file = options.Resolve(options.Text("--config-file"));
  const std::string name = file.filename();
  Json source = VolumeSource(file.parent_path(), "config");
  source.erase("recursive");
  source.erase("gunzip");
  source["keys"].push_back(WithoutGzipSuffix(name).value_or(name));
  return source;
}

void AddExpandedCopy(const Options& options, const Json& target, Translation& result) {
  const std::filesystem::path copy = options.Resolve(options.Text("--config-envsubst-file"));
  Json source = ConfigFileSource(options);
  source["keyTemplate"] = copy.filename().native();
  result.agent_file["sources"].push_back(source);
  result.agent_file["outputs"].push_back({{"name", "config"},
                                          {"sources", Json::array({"config"})},
                                          {"directory", copy.parent_path().native()},
                                          {"layout", "plain"},
                                          {"mode", "0644"},
                                          {"expandEnv", true},
                                          {"notify", Json::array({target})}});
  result.variables["STATEFULSET_ORDINAL_NUMBER"] = Ordinal(options);
}

void AddWatches(const Options& options, Translation& result) {
  Json target = ReloadTarget(options);
  std::vector<Json> watched;
  for (const std::string& folder : options.All("--watched-dir")) {
    watched.push_back(
        VolumeSource(options.Resolve(folder), "watched-" + std::to_string(watched.size() + 1)));
  }
  if (options.Has("--config-envsubst-file")) {
    options.Required("--config-file");
    AddExpandedCopy(options, target, result);
    target["onStart"] = false;  // One call at the start is enough.
  } else if (options.Has("--config-file")) {
    watched.push_back(ConfigFileSource(options));
  } else if (watched.empty()) {
    options.Fail("--watched-dir", "is required, unless --config-file is given");
  }
  if (watched.empty()) return;
  Json output = {{"name", "watched"}, {"notify", Json::array({target})}};
  for (const Json& source : watched) {
    result.agent_file["sources"].push_back(source);
    output["sources"].push_back(source["name"]);
  }
  result.agent_file["outputs"].push_back(output);
}

// prometheus-operator always names one, which is empty unless TLS or the like is wanted.
void RefuseWebConfig(const Options& options) {
  constexpr std::string_view kFlag = "--web-config-file";
  if (!options.Has(kFlag)) return;
  const auto text = options.invocation().read_file(options.Resolve(options.Text(kFlag)));
  options.Check(kFlag, text);
  if (!text.ok() || Trim(*text).empty() || Trim(*text) == "{}") return;
  options.Fail(kFlag, "is supported only if empty; for TLS, use an agent file with metrics.tls");
}

void AddReloaderListener(const Options& options, Translation& result) {
  if (!options.Has("--listen-address")) return;
  options.Check("--listen-address", http::Address::Parse(options.Text("--listen-address")));
  RefuseWebConfig(options);
  result.agent_file["metrics"]["listen"] = options.Text("--listen-address");
  result.listener = {.aliases = {{"/healthz", "/livez"}}, .measure = MeasureAsReloader};
}

Translation TranslatePrometheusReloader(const Options& options) {
  Translation result;
  AddWatches(options, result);
  const Duration interval = options.Time("--watch-interval", 3min);
  const Duration delay = options.Time("--delay-interval", 1s);
  if (interval == 0s) {
    result.ending = Translation::Ending::kWritten;
  } else {
    for (Json& source : result.agent_file["sources"]) {
      source["rescanInterval"] = FormatDuration(interval);
      source["settle"] = FormatDuration(delay);
    }
    AddReloaderListener(options, result);
  }
  result.log_level =
      LevelNamed(options.OneOf("--log-level", {"info", "all", "debug", "warn", "error", "none"}));
  if (options.OneOf("--log-format", {"logfmt", "json"}) == "json") {
    result.log_format = LogFormat::kJson;
  }
  options.Ignore("--auto-gomemlimit-ratio", "it tunes Go's garbage collector");
  return result;
}

}  // namespace

Tool PrometheusConfigReloader() {
  std::vector<Flag> flags = {
      {.names = "--watched-dir",
       .value_name = "DIR",
       .help = "A folder to watch",
       .repeated = true},
      {"--config-file", "FILE", "A file to watch; unpacked if it ends in .gz"},
      {"--config-envsubst-file", "FILE", "Gets a copy of that file, with each $(NAME) filled in"},
      {"--statefulset-ordinal-from-envvar", "NAME",
       "Its last digits are $(STATEFULSET_ORDINAL_NUMBER) (default POD_NAME)"},
      {"--reload-method", "METHOD", "http (the default) or signal"},
      {"--reload-url", "URL", "Default http://127.0.0.1:9090/-/reload"},
      {"--process-executable-name", "NAME", "The program to send SIGHUP (default prometheus)"},
      {"--watch-interval", "DURATION", "Between full rescans (default 3m); 0 writes and exits"},
      {"--delay-interval", "DURATION", "The quiet that a change waits for (default 1s)"},
      {"--retry-interval", "DURATION", "The longest wait after a failed reload (default 5s)"},
      {"--reload-timeout", "DURATION", "For one request (default 30s)"},
      {"--listen-address", "ADDRESS", "Where /healthz and /metrics are served (default nowhere)"},
      {"--log-level", "LEVEL", "all, debug, info (the default), warn, error or none"},
      {"--log-format", "FORMAT", "logfmt (the default), which gives hotconf's text, or json"},
      {"--web-config-file", "FILE", "Refused unless it is empty"},
      {"--runtimeinfo-url", "URL", "Ignored, with a warning"},
      {"--auto-gomemlimit-ratio", "RATIO", "Ignored, with a warning"}};
  return {{"prometheus-config-reloader",
           "Stand in for prometheus-config-reloader: reload a program when its files change",
           kPrometheusReloaderDetails, std::move(flags)},
          TranslatePrometheusReloader};
}

}  // namespace hotconf::dropin
