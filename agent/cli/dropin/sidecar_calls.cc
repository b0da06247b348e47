#include "agent/cli/dropin/sidecar_calls.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/scalars.h"
#include "base/http_client/message.h"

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

// `key` is "username" or "password". A file wins, and a flag's over a variable's.
void AddCredential(const Options& options, const std::string& key, const std::string& variable,
                   Json& target) {
  const std::string file = options.Text("--req-" + key + "-file", options.Text(variable + "_FILE"));
  if (!file.empty()) {
    options.Ignore(variable, "a file is given for it");
    target["basicAuth"][key + "File"] = options.Resolve(file).native();
  } else if (options.Has(variable)) {
    target["basicAuth"][key] = options.Text(variable);
  }
}

void AddBasicAuth(const Options& options, Json& target) {
  AddCredential(options, "username", "REQ_USERNAME", target);
  AddCredential(options, "password", "REQ_PASSWORD", target);
  const std::string encoding = ToLower(options.Text("REQ_BASIC_AUTH_ENCODING"));
  const bool ascii =
      std::ranges::all_of(options.Text("REQ_USERNAME") + options.Text("REQ_PASSWORD"),
                          [](unsigned char c) { return c < 0x80; });
  if (encoding == "utf-8" || encoding == "utf8" || (encoding.empty() && ascii)) return;
  options.Warn("REQ_BASIC_AUTH_ENCODING", "credentials are sent as they are, and not re-encoded");
}

void AddPayload(const Options& options, Json& target) {
  if (target["method"] != "POST") return options.Ignore("REQ_PAYLOAD", "REQ_METHOD is not POST");
  if (!options.Has("REQ_PAYLOAD")) return;
  const std::string payload = options.Text("REQ_PAYLOAD");
  target["body"] = ParseJson(payload).ok() ? payload : DumpJson(payload);
  target["headers"]["Content-Type"] = "application/json";
}

void AddRetries(const Options& options, Json& target) {
  const int64_t total = options.Int("REQ_RETRY_TOTAL", 5, 0, INT32_MAX);
  for (const char* name : {"REQ_RETRY_CONNECT", "REQ_RETRY_READ"}) {
    if (options.Int(name, total, 0, INT32_MAX) >= total) continue;
    options.Ignore(name, "every kind of failure is retried REQ_RETRY_TOTAL times");
  }
  constexpr Duration kLongestWait = 2min;
  const Duration first = options.Seconds("REQ_RETRY_BACKOFF_FACTOR", 1100ms);
  target["attempts"] = total + 1;
  target["retry"] = {{"first", FormatDuration(std::clamp<Duration>(first, 1ms, kLongestWait))},
                     {"longest", FormatDuration(kLongestWait)}};
}

Json RequestTarget(const Options& options) {
  options.Check("REQ_URL", net::CheckUrl(options.Text("REQ_URL")));
  const Duration timeout = options.Seconds("REQ_TIMEOUT", 10s);
  if (timeout == 0s) options.Fail("REQ_TIMEOUT", "must be above zero");
  Json target = {{"url", options.Text("REQ_URL")},
                 {"method", options.OneOf("REQ_METHOD", {"GET", "POST"})},
                 {"timeout", FormatDuration(timeout)},
                 {"onStart", !options.Switch("REQ_SKIP_INIT")}};
  if (options.Switch("REQ_SKIP_TLS_VERIFY")) target["tls"]["insecureSkipVerify"] = true;
  AddBasicAuth(options, target);
  AddPayload(options, target);
  AddRetries(options, target);
  return target;
}

}  // namespace

Json SidecarCalls(const Options& options) {
  Json targets = Json::array();
  if (options.Has("SCRIPT")) targets.push_back(ScriptTarget(options));
  if (options.Has("REQ_URL")) targets.push_back(RequestTarget(options));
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
