#include <algorithm>
#include <chrono>

#include "agent/cli/dropin/series.h"
#include "agent/cli/dropin/tool.h"
#include "agent/cli/dropin/web_config.h"
#include "base/document/scalars.h"
#include "base/http_client/url.h"
#include "base/http_server/address.h"

namespace hotconf::dropin {
namespace {

using namespace std::chrono_literals;

constexpr const char* kPrometheusReloaderDetails = R"(Example:
  hotconf prometheus-config-reloader --watched-dir=/etc/config --listen-address=:8080)";

// As in the original, since a pod's certificate does not name localhost.
Json LocalTarget(const Options& options, const std::string& url) {
  Json target = UrlTarget(options, url);
  if (net::ParseEndpoint(url).value_or(net::Endpoint{}).is_loopback()) {
    target["tls"] = {{"insecureSkipVerify", true}};
  }
  return target;
}

Json SignalTarget(const Options& options) {
  options.Ignore("--reload-url", "--reload-method is signal");
  const std::string program = options.Text("--process-executable-name", "prometheus");
  Json target = {{"signal", "HUP"},
                 {"process", std::filesystem::path(program).filename().native()}};
  // No other program has that route.
  const std::string given = options.Text(
      "--runtimeinfo-url",
      program == "prometheus" ? "http://127.0.0.1:9090/api/v1/status/runtimeinfo" : "");
  if (given.empty()) return target;
  const std::string url = options.Url("--runtimeinfo-url", given);
  if (url.empty()) return {};
  target["runtimeInfo"] = LocalTarget(options, url);
  return target;
}

Json HttpTarget(const Options& options) {
  for (const char* flag : {"--process-executable-name", "--runtimeinfo-url"}) {
    options.Ignore(flag, "--reload-method is http");
  }
  const std::string url =
      options.Url("--reload-url", options.Text("--reload-url", "http://127.0.0.1:9090/-/reload"));
  if (url.empty()) return {};
  Json target = LocalTarget(options, url);
  target["status"] = 200;
  return target;
}

// One target, or none if it cannot be called.
Json ReloadTargets(const Options& options, const std::string& method) {
  const Duration wait = std::max<Duration>(options.Time("--retry-interval", 5s), 10ms);
  const Duration timeout = options.Time("--reload-timeout", 30s);
  Json target = method == "signal" ? SignalTarget(options) : HttpTarget(options);
  if (target.is_null()) return Json::array();
  target["timeout"] = FormatDuration(timeout == 0s ? 24h : timeout);
  target["retry"]["longest"] = FormatDuration(wait);
  return Json::array({target});
}

// The digits that end the pod's name.
std::string Ordinal(const Options& options) {
  const std::string pod =
      options.Text(options.Text("--statefulset-ordinal-from-envvar", "POD_NAME"));
  return pod.substr(pod.find_last_not_of("0123456789") + 1);
}

Json ConfigFileSource(const Options& options) {
  return {{"name", "config"},
          {"file", options.Resolve(options.Text("--config-file")).native()},
          {"allowEmpty", true},
          {"control", false},
          {"sensitive", true}};
}

void AddConfigFile(const Options& options, Json& output, Translation& result) {
  if (!options.Has("--config-file")) {
    return options.Ignore("--config-envsubst-file", "there is no --config-file");
  }
  Json& source = result.agent_file["sources"].emplace_back(ConfigFileSource(options));
  if (!options.Has("--config-envsubst-file")) {
    source.update({{"watchOnly", true}, {"keyTemplate", "config/{key}"}});
    return;
  }
  const std::filesystem::path copy = options.Resolve(options.Text("--config-envsubst-file"));
  source.update({{"raw", true}, {"keyTemplate", copy.filename().native()}});
  output.update({{"name", "config"},
                 {"directory", copy.parent_path().native()},
                 {"layout", "plain"},
                 {"mode", "0644"},
                 {"expandEnv", true},
                 {"keepUnset", true}});
  result.variables["STATEFULSET_ORDINAL_NUMBER"] = Ordinal(options);
}

void AddWatchedFolders(const Options& options, Json& sources) {
  size_t count = 0;
  for (const std::string& given : options.All("--watched-dir")) {
    const std::filesystem::path folder = options.Resolve(given);
    Json& source =
        sources.emplace_back(WatchedSource(options, folder, "watched-" + std::to_string(++count)));
    // Their changes are seen already, and would each bring another reload.
    for (const char* flag : {"--config-file", "--config-envsubst-file"}) {
      if (!options.Has("--config-file") || !options.Has(flag)) continue;
      const std::filesystem::path way =
          options.Resolve(options.Text(flag)).lexically_relative(folder);
      if (way != "." && *way.begin() != "..") source["skip"].push_back(way.native());
    }
  }
}

void AddReloaderListener(const Options& options, const std::string& method, Translation& result) {
  if (!options.Has("--listen-address")) return;
  options.Check("--listen-address", http::Address::Parse(options.Text("--listen-address")));
  result.agent_file["metrics"]["listen"] = options.Text("--listen-address");
  result.listener = {.aliases = {{"/healthz", "/livez"}}, .measure = ReloaderSeries(method)};
  ReadWebConfig(options, result);
}

Translation TranslatePrometheusReloader(const Options& options) {
  Translation result;
  const std::string method = options.OneOf("--reload-method", {"http", "signal"});
  const Duration interval = options.Time("--watch-interval", 3min);
  const Duration delay = options.Tolerant().Time("--delay-interval", 1s);
  // One output for all the files, so that what changes together brings one reload, after the copy.
  Json output = {{"name", "watched"}, {"notify", ReloadTargets(options, method)}};
  output["gather"] = {
      {"eager", delay == 0s},
      {"quiet", FormatDuration(delay)},
      {"maxDelay", FormatDuration(std::max(delay, std::min<Duration>(interval, 30s)))}};
  AddConfigFile(options, output, result);
  Json& sources = result.agent_file["sources"];
  if (interval == 0s) {
    result.ending = Translation::Ending::kWritten;
  } else {
    AddWatchedFolders(options, sources);
    for (Json& source : sources) source["rescanInterval"] = FormatDuration(interval);
    AddReloaderListener(options, method, result);
  }
  if (!sources.empty()) {
    result.agent_file["outputs"].push_back(output);
  } else if (interval > 0s) {
    options.Warn("--watched-dir",
                 "is not given, nor is --config-file, so there is nothing to watch");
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
      {"--config-file", "FILE", "A file to watch; unpacked if it is gzip"},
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
      {"--web-config-file", "FILE", "TLS and passwords for --listen-address, as in Prometheus"},
      {"--runtimeinfo-url", "URL", "Where Prometheus says how the reload after a signal went"},
      {"--auto-gomemlimit-ratio", "RATIO", "Ignored, with a warning"}};
  return {{"prometheus-config-reloader",
           "Stand in for prometheus-config-reloader: reload a program when its files change",
           kPrometheusReloaderDetails, std::move(flags)},
          TranslatePrometheusReloader};
}

}  // namespace hotconf::dropin
