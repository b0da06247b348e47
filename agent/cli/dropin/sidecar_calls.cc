#include "agent/cli/dropin/sidecar_calls.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "agent/cli/dropin/tool.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf::dropin {
namespace {

using namespace std::chrono_literals;

constexpr auto kRequestVariables = std::to_array<std::string_view>(
    {"REQ_URL", "REQ_METHOD", "REQ_PAYLOAD", "REQ_USERNAME", "REQ_USERNAME_FILE", "REQ_PASSWORD",
     "REQ_PASSWORD_FILE", "REQ_BASIC_AUTH_ENCODING", "REQ_SKIP_INIT", "REQ_SKIP_TLS_VERIFY",
     "REQ_TIMEOUT", "REQ_RETRY_TOTAL", "REQ_RETRY_CONNECT", "REQ_RETRY_READ",
     "REQ_RETRY_BACKOFF_FACTOR"});

Json ScriptTarget(const Options& options) {
  const std::string script = options.Text("SCRIPT");
  const std::string path = options.Resolve(script);
  return {{"exec", options.invocation().is_executable(path) ? Json::array({path})
                                                            : Json::array({"sh", path})},
          {"attempts", 1},
          {"timeout", "10m"}};
}

// `key` is "username" or "password". A file wins while it can be read, and a flag's over a
// variable's.
void AddCredential(const Options& options, const std::string& key, const std::string& variable,
                   Json& basic) {
  const std::string file = options.Text("--req-" + key + "-file", options.Text(variable + "_FILE"));
  if (!file.empty()) basic[key + "File"] = options.Resolve(file).native();
  if (options.Has(variable)) basic[key] = options.Text(variable);
}

void AddBasicAuth(const Options& options, Json& target) {
  Json basic;
  AddCredential(options, "username", "REQ_USERNAME", basic);
  AddCredential(options, "password", "REQ_PASSWORD", basic);
  const std::string encoding =
      options.OneOf("REQ_BASIC_AUTH_ENCODING",
                    {"latin1", "latin-1", "iso-8859-1", "ascii", "utf-8", "utf8", "utf_8"});
  if (basic.is_null()) return;
  basic["optional"] = true;
  basic["encoding"] = encoding.starts_with("utf") ? "utf-8" : "latin1";
  target["basicAuth"] = basic;
}

void AddPayload(const Options& options, Json& target) {
  if (target["method"] != "POST") return options.Ignore("REQ_PAYLOAD", "REQ_METHOD is not POST");
  if (!options.Has("REQ_PAYLOAD")) return;
  const std::string payload = options.Text("REQ_PAYLOAD");
  target["body"] = ParseJson(payload).ok() ? payload : DumpJson(payload);
  target["headers"]["Content-Type"] = "application/json";
}

void AddRetries(const Options& options, bool once, Json& target) {
  const bool limited = once || options.Has("REQ_RETRY_TOTAL");
  const int64_t total = options.Int("REQ_RETRY_TOTAL", 5, 0, INT32_MAX);
  for (const char* name : {"REQ_RETRY_CONNECT", "REQ_RETRY_READ"}) {
    if (options.Int(name, total, 0, INT32_MAX) >= total) continue;
    options.Ignore(name, "every kind of failure is retried alike, up to any REQ_RETRY_TOTAL");
  }
  const Duration longest = limited ? 2min : 10s;
  const Duration first = options.Seconds("REQ_RETRY_BACKOFF_FACTOR", 1100ms);
  target["retry"] = {{"first", FormatDuration(std::clamp<Duration>(first, 1ms, longest))},
                     {"longest", FormatDuration(longest)}};
  if (limited) {
    target["attempts"] = total + 1;
  } else if (target.contains("basicAuth")) {
    target["afterUnauthorized"] = "5m";  // Grafana locks an account that fails five times in that.
  }
}

// Null if no request can be made.
Json RequestTarget(const Options& options, bool once) {
  const std::string url = options.Url("REQ_URL", options.Text("REQ_URL"));
  const std::string method(Trim(options.Text("REQ_METHOD", "GET")));
  if (!EqualsIgnoringCase(method, "GET") && !EqualsIgnoringCase(method, "POST")) {
    options.Warn("REQ_METHOD", "is neither GET nor POST, so no request is made");
    return {};
  }
  if (url.empty()) return {};
  const Duration timeout = options.Seconds("REQ_TIMEOUT", 10s);
  Json target = UrlTarget(options, url);
  target.update({{"method", EqualsIgnoringCase(method, "GET") ? "GET" : "POST"},
                 {"timeout", FormatDuration(timeout > 0s ? timeout : 10s)},
                 {"onStart", !options.Switch("REQ_SKIP_INIT")}});
  const std::string bundle = options.Text("REQUESTS_CA_BUNDLE", options.Text("CURL_CA_BUNDLE"));
  Json& authorities = target["tls"]["caFiles"];
  // It stands in the place of the system's, which come last.
  if (!bundle.empty() && !options.Has("SSL_CERT_DIR")) authorities.erase(authorities.size() - 1);
  if (!bundle.empty()) authorities.push_back(options.Resolve(bundle).native());
  if (options.Switch("REQ_SKIP_TLS_VERIFY")) target["tls"] = {{"insecureSkipVerify", true}};
  AddBasicAuth(options, target);
  AddPayload(options, target);
  AddRetries(options, once, target);
  return target;
}

}  // namespace

Json SidecarCalls(const Options& options, bool once) {
  Json targets = Json::array();
  if (options.Has("SCRIPT")) targets.push_back(ScriptTarget(options));
  const Json request = options.Has("REQ_URL") ? RequestTarget(options.Tolerant(), once) : Json();
  if (!request.is_null()) targets.push_back(request);
  for (const auto& [name, value] : options.invocation().variables) {
    if (!name.starts_with("REQ_")) continue;
    if (std::ranges::count(kRequestVariables, name) == 0) {
      options.Ignore(name,
                     "the nearest variable is " + std::string(Nearest(name, kRequestVariables)));
    } else if (!options.Has("REQ_URL")) {
      options.Ignore(name, "REQ_URL is not set");
    }
  }
  return targets;
}

}  // namespace hotconf::dropin
