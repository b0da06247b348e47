#include "agent/roles/action/read.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/core/replace.h"
#include "base/core/text.h"
#include "base/http_client/tls_settings.h"

namespace hotconf::action {
namespace {

using namespace std::chrono_literals;
using Keys = std::vector<std::string_view>;

// What one place in the agent file allows.
struct Use {
  Keys kinds;
  Keys own_keys;
  std::string_view method;
  bool may_start_daemon = false;
};

Keys KeysOf(std::string_view kind) {
  if (kind == "signal") return {"pidFile", "process", "grace", "runtimeInfo", "child"};
  if (kind == "rollout" || kind == "child") return {};
  if (kind == "exec") return {"showOutput", "outputBytes"};
  return {"method",     "headers",         "headerFiles",      "body",
          "basicAuth",  "bearerTokenFile", "status",           "tls",
          "unixSocket", "showOutput",      "outputBytes",      "maxBytes",
          "contains",   "followRedirects", "afterUnauthorized"};
}

std::vector<Reader> OneOrMany(const Reader& from) {
  if (from.node().is_list() || !from.present()) return from.Items();
  return {from};
}

Credential ReadCredentialAt(const Reader& from, const std::string& key,
                            const Surroundings& around) {
  Credential credential{from[key].Text(), from[key + "File"].Path(around.base)};
  if (from[key].present() && !credential.file.empty() && !from["optional"].Bool()) {
    from[key].Fail(fmt::format("give either {0} or {0}File", key));
  }
  return credential;
}

net::TlsOptions ReadTls(const Reader& from, const std::filesystem::path& base) {
  from.Only({"caFile", "caFiles", "certFile", "keyFile", "serverName", "insecureSkipVerify"});
  if (from["caFile"].present() && from["caFiles"].present()) {
    from.Fail("give either caFile or caFiles");
  }
  return net::ReadTlsSettings(from, base);
}

// The usual ones in any letter case, and others, such as PURGE, in capitals.
std::string ReadMethod(const Reader& from, std::string_view fallback) {
  std::string text = from.Text();
  if (IsMethod(text)) return text;
  return from.OneOf({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}, fallback);
}

net::Request ReadRequest(const Reader& from, std::string_view method, const Surroundings& around) {
  net::Request request{.method = ReadMethod(from["method"], method),
                       .url = from["url"].Text(),
                       .body = from["body"].Text(),
                       .max_bytes = from["maxBytes"].Size(kMiB),
                       .tls = ReadTls(from["tls"], around.base),
                       .unix_socket = from["unixSocket"].Path(around.base)};
  if (const Result<void> url = net::CheckUrl(ReplaceAll(request.url, kMarkTag, "0")); !url.ok()) {
    from["url"].Fail(url.error().message);
  }
  for (const Reader& header : from["headers"].Members()) {
    request.headers.emplace_back(header.name(), Trim(header.Text()));
  }
  return request;
}

HttpAction ReadHttp(const Reader& from, std::string_view method, const Surroundings& around) {
  const Reader basic = from["basicAuth"];
  basic.Only({"username", "usernameFile", "password", "passwordFile", "optional", "encoding"});
  HttpAction http{.request = ReadRequest(from, method, around),
                  .user = ReadCredentialAt(basic, "username", around),
                  .password = ReadCredentialAt(basic, "password", around),
                  .credentials_optional = basic["optional"].Bool(),
                  .latin1 = basic["encoding"].OneOf({"utf-8", "latin1"}) == "latin1",
                  .bearer_token_file = from["bearerTokenFile"].Path(around.base),
                  .contains = from["contains"].Text(),
                  .follows_redirects = from["followRedirects"].Bool(),
                  .after_unauthorized = from["afterUnauthorized"].Time()};
  for (const Reader& place : from["tls"]["caFiles"].Items()) {
    http.authorities.push_back(place.Path(around.base));
  }
  if (basic.present() && !http.bearer_token_file.empty()) {
    basic.Fail("give either basicAuth or bearerTokenFile");
  }
  for (const Reader& header : from["headerFiles"].Members()) {
    http.header_files.emplace(header.name(), header.Path(around.base));
  }
  for (const Reader& status : OneOrMany(from["status"])) {
    http.statuses.push_back(static_cast<int>(status.Int(200, 100, 599)));
  }
  return http;
}

int ReadSignalNumber(const Reader& from) {
  const Result<int> number = ParseSignal(from.Text());
  if (!number.ok()) from.Fail(number.error().message);
  return number.ok() ? *number : SIGHUP;
}

bool ReadChild(const Reader& from, const Surroundings& around) {
  const bool child = from.Bool();
  if (child && around.child.presence == child::Options::Presence::kAbsent) {
    from.Fail("means the program of `hotconf exec -c FILE -- PROGRAM`; `hotconf run` has none");
  }
  return child;
}

SignalAction ReadSignal(const Reader& from, const Surroundings& around) {
  SignalAction signal{.number = ReadSignalNumber(from["signal"]),
                      .pid_file = from["pidFile"].Path(around.base),
                      .process = from["process"].Text(),
                      .child = ReadChild(from["child"], around)};
  // The child is watched from its first instant, and not from when it has written a pid file.
  signal.grace = from["grace"].Time(signal.child ? 10s : signal.grace);
  if (const Reader info = from["runtimeInfo"]; info.present()) {
    info.Only({"url", "tls", "basicAuth", "bearerTokenFile", "followRedirects"});
    signal.runtime_info = ReadHttp(info, "GET", around);
  }
  const bool named = !signal.pid_file.empty() || !signal.process.empty();
  if (!named && !signal.child) from.Fail("needs pidFile or process, or `child: true`");
  if (named && signal.child) from["child"].Fail("goes with neither pidFile nor process");
  if (signal.process.find('/') != std::string::npos) {
    from["process"].Fail("is a program's name, without its folder");
  }
  return signal;
}

ExecAction ReadExec(const Reader& from, const Surroundings& around, bool may_start_daemon) {
  if (from.node().is_scalar()) {
    from.Fail("must be a list such as [nginx, -t], since no shell splits it");
    return {};
  }
  ExecAction exec{.directory = around.base, .may_start_daemon = may_start_daemon};
  for (const Reader& argument : from.Items()) {
    if (!argument.node().is_scalar()) {
      argument.Fail(R"(must be text; put it in quotes, as in "{dir}")");
      continue;
    }
    exec.arguments.push_back(argument.Text());
    if (exec.arguments.back().find(kFolderTag) == std::string::npos) continue;
    if (exec.arguments.size() == 1) argument.Fail("the program cannot be one of the entries");
    if (!around.has_directory) argument.Fail("{dir} needs the output to have a `directory`");
  }
  if (exec.arguments.empty() || exec.arguments.front().empty()) from.Fail("must name a program");
  return exec;
}

RolloutAction ReadRollout(const Reader& from, const Surroundings& around) {
  from.Only({"kind", "name", "namespace", "annotation"});
  if (!around.has_kubernetes) from.Fail("needs an API server; add `kubernetes: {}`");
  return {.kind = from.Required("kind").OneOf({"Deployment", "DaemonSet", "StatefulSet"}),
          .ns = from["namespace"].Text(),
          .name = from.Required("name").Text(),
          .annotation = from["annotation"].Text("hotconf/restart-digest")};
}

Action ReadAction(const Reader& from, const Use& use, const Surroundings& around) {
  const auto given = [&](std::string_view key) { return from[key].present(); };
  const bool one = std::ranges::count_if(use.kinds, given) == 1;
  Keys keys = use.own_keys;
  for (const std::string_view kind : use.kinds) {
    if (one && !given(kind)) continue;
    keys.push_back(kind);
    std::ranges::copy(KeysOf(kind), std::back_inserter(keys));
  }
  from.Only(keys);
  Action action;
  action.show_output = from["showOutput"].Bool(action.show_output);
  action.output_bytes = from["outputBytes"].Size(action.output_bytes);
  if (!one) {
    from.Fail(fmt::format("needs exactly one of: {}", fmt::join(use.kinds, ", ")));
  } else if (given("exec")) {
    action.what = ReadExec(from["exec"], around, use.may_start_daemon);
  } else if (given("url")) {
    action.what = ReadHttp(from, use.method, around);
  } else if (given("signal")) {
    action.what = ReadSignal(from, around);
  } else if (given("child")) {
    if (!ReadChild(from["child"], around)) from["child"].Fail("can only be true");
    action.what = ChildAction::kRestart;
  } else {
    action.what = ReadRollout(from["rollout"], around);
  }
  return action;
}

Target ReadTarget(const Reader& from, Action action, Duration timeout) {
  Target target{.action = std::move(action), .id = ToJsonText(from.node())};
  target.action.timeout = from["timeout"].PositiveTime(timeout);
  target.attempts = from["attempts"].Int(0, 1);
  target.on_start = from["onStart"].Bool(true);
  return target;
}

void ReadRetry(const Reader& from, Duration first, Duration longest, Target& target) {
  from.Only({"first", "longest"});
  longest = from["longest"].PositiveTime(longest);
  target.first_retry = from["first"].PositiveTime(std::min(first, longest));
  target.longest_retry = std::max(longest, target.first_retry);
  if (from["longest"].present() && target.first_retry > longest) {
    from["first"].Fail("must not be more than `longest`");
  }
}

}  // namespace

bool IsMethod(std::string_view text) {
  return !text.empty() && text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") == text.npos;
}

Result<int> ParseSignal(std::string_view text) {
  for (int number = 1; number <= SIGSYS; ++number) {
    const std::string name = sigabbrev_np(number);
    if (EqualsIgnoringCase(text, name) || EqualsIgnoringCase(text, "SIG" + name) ||
        text == std::to_string(number)) {
      return number;
    }
  }
  return Error{Quote(text) + " is not a signal, such as HUP or USR1"};
}

Target ChildRestart(const child::Options& options) {
  return {.action = {.what = ChildAction::kRestart, .timeout = options.kill_after}, .id = "child"};
}

VerifyOptions ChildTrial(const child::Options& options) {
  return {.probe = {ChildAction::kProbe}, .hold = options.trial, .interval = 100ms, .every = {}};
}

CheckOptions ReadCheck(const Reader& from, const Surroundings& surroundings) {
  if (!from.node().is_map()) return {{ReadExec(from, surroundings, /*may_start_daemon=*/false)}};
  CheckOptions check{ReadAction(from, {{"exec"}, {"timeout", "retryAfter"}}, surroundings)};
  check.action.timeout = from["timeout"].PositiveTime(check.action.timeout);
  check.retry_after = from["retryAfter"].Time(check.retry_after);
  return check;
}

std::vector<Target> ReadNotify(const Reader& from, const Surroundings& surroundings) {
  const Use use{.kinds = {"url", "signal", "exec"},
                .own_keys = {"timeout", "attempts", "retry", "onStart", "blocking"},
                .method = "POST",
                .may_start_daemon = true};
  std::vector<Target> targets;
  for (const Reader& item : OneOrMany(from)) {
    Target target = ReadTarget(item, ReadAction(item, use, surroundings), 30s);
    ReadRetry(item["retry"], target.first_retry, target.longest_retry, target);
    target.blocking = item["blocking"].Bool(true);
    while (std::ranges::count(targets, target.id, &Target::id) > 0) target.id += '+';
    targets.push_back(std::move(target));
  }
  return targets;
}

Target ReadRestart(const Reader& from, const Surroundings& surroundings) {
  const Use use{.kinds = {"exec", "rollout", "child"},
                .own_keys = {"timeout", "attempts", "retry"},
                .may_start_daemon = true};
  const Action action = ReadAction(from, use, surroundings);
  Target target =
      ReadTarget(from, action, action.ForChild() ? surroundings.child.kill_after : 2min);
  ReadRetry(from["retry"], 1s, 1min, target);
  return target;
}

VerifyOptions ReadVerify(const Reader& from, const Surroundings& surroundings,
                         const std::vector<Target>& targets) {
  const Use use{.kinds = {"url", "exec"},
                .own_keys = {"timeout", "for", "interval", "every", "probeTimeout"},
                .method = "GET"};
  VerifyOptions verify{ReadAction(from, use, surroundings)};
  verify.timeout = from["timeout"].PositiveTime(verify.timeout);
  // A signal has no answer, and for a while the program goes on with what it had.
  const bool signals = std::ranges::any_of(targets, [](const Target& target) {
    return std::holds_alternative<SignalAction>(target.action.what);
  });
  const bool supervised = surroundings.child.presence == child::Options::Presence::kPresent;
  verify.hold = from["for"].Time(supervised ? surroundings.child.trial : signals ? 3s : 0s);
  verify.every = from["every"].Time(verify.every);
  verify.interval = from["interval"].PositiveTime(verify.interval);
  verify.probe.timeout = from["probeTimeout"].PositiveTime(std::min<Duration>(verify.timeout, 5s));
  return verify;
}

}  // namespace hotconf::action
