#include <cctype>
#include <cstdint>

#include "agent/cli/dropin/series.h"
#include "agent/cli/dropin/tool.h"
#include "agent/roles/action/read.h"
#include "base/core/text.h"
#include "base/http_client/message.h"
#include "base/http_server/address.h"

namespace hotconf::dropin {
namespace {

constexpr const char* kConfigmapReloadDetails = R"(Example:
  hotconf configmap-reload --volume-dir=/config --webhook-url=http://localhost:8080/reload

Flags are read as Go reads them, so one dash will do.)";

std::string WebhookMethod(const Options& options) {
  std::string method(Trim(options.Text("--webhook-method", "POST")));
  for (char& letter : method)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (action::IsMethod(method)) return method;
  options.Tolerant().Fail("--webhook-method", "must be a method, such as POST");
  return "POST";
}

// What all webhooks share. `attempts` is negative for no limit.
Json WebhookSettings(const Options& options, int64_t attempts) {
  Json settings = {{"method", WebhookMethod(options)},
                   {"status", options.Tolerant().Int("--webhook-status-code", 200, 100, 599)},
                   {"retry", {{"first", attempts > 0 ? "10s" : "1s"}, {"longest", "10s"}}},
                   {"onStart", false}};
  if (attempts > 0) {
    settings["attempts"] = attempts;
  } else {
    settings["blocking"] = false;  // Or one that is down would keep a change from the rest.
  }
  return settings;
}

Webhooks AddWebhooks(const Options& options, Json& agent_file) {
  const int64_t attempts = options.Int("--webhook-retries", -1, INT64_MIN, INT64_MAX);
  const Json settings = WebhookSettings(options, attempts);
  Json output = {{"name", "webhooks"}, {"notifyInOrder", true}, {"notify", Json::array()}};
  Webhooks webhooks{.one_attempt_counts = !options.Has("--webhook-retries")};
  const std::vector<std::string> given = options.All("--webhook-url");
  for (const std::string& text : given) {
    const std::string url = options.Url("--webhook-url", text);
    if (url.empty()) {
      webhooks.has_malformed = true;
      continue;
    }
    output["notify"].emplace_back(UrlTarget(options, url)).update(settings);
    webhooks.labels.push_back(net::DisplayUrl(url));
  }
  if (given.empty()) options.Fail("--webhook-url", "is required");
  if (attempts == 0) {
    options.Warn("--webhook-retries", "is 0, so no webhook is ever called");
  } else {
    agent_file["outputs"].push_back(output);
  }
  return webhooks;
}

Translation TranslateConfigmapReload(const Options& options) {
  Translation result{.remembers = true};
  Json& sources = result.agent_file["sources"];
  for (const std::string& folder : options.All("--volume-dir")) {
    sources.push_back(WatchedSource(options, options.Resolve(folder),
                                    "volume-" + std::to_string(sources.size() + 1)));
  }
  if (sources.empty()) options.Fail("--volume-dir", "is required");
  result.listener.measure = ConfigmapReloadSeries(AddWebhooks(options, result.agent_file));

  const std::string address = options.Text("--web.listen-address", ":9533");
  options.Check("--web.listen-address", http::Address::Parse(address));
  result.agent_file["metrics"]["listen"] = address;
  const std::string path = options.Text("--web.telemetry-path", "/metrics");
  if (!path.starts_with('/')) options.Fail("--web.telemetry-path", "must start with /");
  result.listener.aliases = {{path, "/metrics"}};
  result.listener.aliases.emplace("/", "/livez");
  result.listener.fallback = "/";
  return result;
}

}  // namespace

Tool ConfigmapReload() {
  std::vector<Flag> flags = {
      {.names = "--volume-dir",
       .value_name = "DIR",
       .help = "A mounted volume to watch; at least one",
       .repeated = true},
      {.names = "--webhook-url",
       .value_name = "URL",
       .help = "Called after each change, in order; at least one",
       .repeated = true},
      {"--webhook-method", "METHOD", "Default POST"},
      {"--webhook-status-code", "CODE", "The status that means success (default 200)"},
      {"--webhook-retries", "COUNT", "Attempts for each change (default no limit)"},
      {"--web.listen-address", "ADDRESS", "Where / and the metrics are served (default :9533)"},
      {"--web.telemetry-path", "ROUTE", "The route of the metrics (default /metrics)"}};
  return {{"configmap-reload", "Stand in for configmap-reload: call webhooks when a volume changes",
           kConfigmapReloadDetails, std::move(flags)},
          TranslateConfigmapReload};
}

}  // namespace hotconf::dropin
