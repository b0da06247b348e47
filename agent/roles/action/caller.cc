#include "agent/roles/action/caller.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/roles/action/mask.h"
#include "agent/roles/action/signal.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf::notify {
namespace {

constexpr std::string_view kFolderMark = "{dir}";

// `reason`, and then what the program said, if that is to be shown.
Outcome Failure(Outcome::Kind kind, const std::string& reason, std::string_view said,
                const Action& action, const Occasion& occasion,
                std::vector<std::string_view> secrets = {}) {
  said = Trim(said.substr(0, action.output_bytes));
  if (said.empty() || !action.show_output) return {kind, reason};
  for (const SnapshotPtr& snapshot : occasion.quotable) {
    if (!snapshot) continue;
    for (const ValuePtr& value : snapshot->values) {
      if (value->secret) secrets.emplace_back(value->text());
    }
  }
  return {kind, reason + ": " + Printable(MaskSecrets(said, secrets))};
}

ProcessOptions CommandFor(const Action& action, const Occasion& occasion) {
  const auto& exec = std::get<ExecAction>(action.what);
  const std::string& folder = occasion.directory.native();
  ProcessOptions options{
      .arguments = exec.arguments,
      .environment = {{"HOTCONF_OUTPUT", occasion.output},
                      {"HOTCONF_DIR", folder},
                      {"HOTCONF_GENERATION", std::to_string(occasion.generation)}},
      .directory = exec.directory,
      .timeout = action.timeout,
      .max_output_bytes = action.output_bytes,
      .spare_survivors = exec.may_start_daemon};
  for (std::string& argument : options.arguments) {
    for (size_t at = 0; (at = argument.find(kFolderMark, at)) != std::string::npos;
         at += folder.size()) {
      argument.replace(at, kFolderMark.size(), folder);
    }
  }
  return options;
}

Outcome JudgeCommand(const Result<ProcessResult>& ended, const Action& action,
                     const Occasion& occasion) {
  if (!ended.ok()) return {Outcome::Kind::kUnreachable, ended.error().message};
  if (ended->ok()) return {};
  const std::string said = fmt::format("{}\n{}", Trim(ended->err), Trim(ended->out));
  if (!ended->timed_out) {
    return Failure(Outcome::Kind::kRefused, ended->Ending(), said, action, occasion);
  }
  return Failure(Outcome::Kind::kUnanswered, "timed out after " + FormatDuration(action.timeout),
                 said, action, occasion);
}

// Without the line end that editors and `echo` add. Other space may be part of a password.
Result<std::string> ReadCredential(const Credential& credential) {
  if (credential.file.empty()) return credential.text;
  const Result<std::string> bytes = ReadFile(credential.file, 64 * kKiB);
  if (!bytes.ok()) return bytes.error();
  const std::string_view text = WithoutBom(*bytes);
  return std::string(text.substr(0, text.find_last_not_of("\r\n") + 1));
}

Result<net::Request> RequestFor(const HttpAction& http, Duration timeout) {
  net::Request request = http.request;
  request.timeout = timeout;
  for (const auto& [name, file] : http.header_files) {
    const Result<std::string> value = ReadCredential({.file = file});
    if (!value.ok()) return value.error();
    request.headers.emplace_back(name, *value);
  }
  if (!http.bearer_token_file.empty()) {
    const Result<std::string> token = net::ReadTokenFile(http.bearer_token_file);
    if (!token.ok()) return token.error();
    request.headers.emplace_back("Authorization", "Bearer " + *token);
  }
  if (http.user.empty() && http.password.empty()) return request;
  const Result<std::string> user = ReadCredential(http.user);
  const Result<std::string> password = ReadCredential(http.password);
  if (!user.ok() || !password.ok()) return (user.ok() ? password : user).error();
  request.basic_auth = net::BasicAuth{*user, *password};
  return request;
}

// The parts of a request that an answer must not bring into a log.
std::vector<std::string> CredentialsIn(const net::Request& request) {
  std::vector<std::string> credentials;
  if (net::DisplayUrl(request.url) != request.url) credentials.push_back(request.url);
  for (const auto& [name, value] : request.headers) credentials.push_back(value);
  if (const auto& basic = request.basic_auth) {
    credentials.push_back(basic->password);
    credentials.push_back(Base64Encode(basic->user + ":" + basic->password));
  }
  return credentials;
}

Outcome JudgeAnswer(const Result<net::Response>& answer, const Action& action,
                    const Occasion& occasion, const net::Request& sent) {
  if (!answer.ok()) return {Outcome::Kind::kUnreachable, answer.error().message};
  const auto& http = std::get<HttpAction>(action.what);
  const bool expected =
      http.statuses.empty() ? answer->ok() : std::ranges::count(http.statuses, answer->status) > 0;
  if (expected && answer->body.find(http.contains) != std::string::npos) return {};
  const std::string reason = fmt::format("answered {}{}", answer->status,
                                         expected ? " without " + Quote(http.contains) : "");
  const std::vector<std::string> credentials = CredentialsIn(sent);
  return Failure(Outcome::Kind::kRefused, reason, answer->body, action, occasion,
                 {credentials.begin(), credentials.end()});
}

}  // namespace

void Caller::Start(const Occasion& occasion, Done done) {
  Cancel();
  done_ = std::move(done);
  const auto finish = lifetime_.Guard([this](const Result<void>& result) { Finish(result); });
  if (const auto* http = std::get_if<HttpAction>(&action_.what)) {
    Send(*http, occasion);
  } else if (const auto* signal = std::get_if<SignalAction>(&action_.what)) {
    means_.worker.Submit([copy = *signal] { return SendSignal(copy); }, finish);
  } else if (const auto* rollout = std::get_if<RolloutAction>(&action_.what)) {
    rollout_.emplace(*means_.kube, *rollout, occasion.digest, action_.timeout, finish);
  } else {
    process_.emplace(means_.loop, CommandFor(action_, occasion),
                     [this, occasion](const Result<ProcessResult>& ended) {
                       Finish(JudgeCommand(ended, action_, occasion));
                     });
  }
}

void Caller::Cancel() {
  done_ = nullptr;
  lifetime_.Reset();
  request_.Cancel();
  process_.reset();
  rollout_.reset();
}

void Caller::Send(const HttpAction& http, const Occasion& occasion) {
  Result<net::Request> request = RequestFor(http, action_.timeout);
  if (!request.ok()) {
    return means_.loop.Post(
        lifetime_.Guard([this, error = request.error()] { Finish(Result<void>(error)); }));
  }
  auto judge = [this, occasion, sent = *request](const Result<net::Response>& got) {
    Outcome outcome = JudgeAnswer(got, action_, occasion, sent);
    if (got.ok()) outcome.status = got->status;
    Finish(outcome);
  };
  request_ = means_.http.Send(*std::move(request), std::move(judge));
}

void Caller::Finish(const Outcome& outcome) { std::exchange(done_, nullptr)(outcome); }

void Caller::Finish(const Result<void>& result) {
  Finish(result.ok() ? Outcome{} : Outcome{Outcome::Kind::kUnreachable, result.error().ToString()});
}

Outcome RunCommand(const Action& action, const Occasion& occasion) {
  return JudgeCommand(RunProcess(CommandFor(action, occasion)), action, occasion);
}

}  // namespace hotconf::notify
