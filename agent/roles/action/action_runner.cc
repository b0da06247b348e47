#include "agent/roles/action/action_runner.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "agent/roles/action/mask.h"
#include "base/core/replace.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf::action {
namespace {

// A socket cannot be had, so a request that has failed may never have been made.
bool ShortOfDescriptors() {
  return !UniqueFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)).valid();
}

bool Is(ChildAction kind, const Action& action) {
  return std::holds_alternative<ChildAction>(action.what) &&
         std::get<ChildAction>(action.what) == kind;
}

// `reason`, and then what the program said, if that is to be shown.
Outcome Failure(Outcome::Kind kind, const std::string& reason, std::string_view said,
                const Action& action, const CallContext& context,
                std::vector<std::string_view> secrets = {}) {
  said = Trim(said.substr(0, action.output_bytes));
  if (said.empty() || !action.show_output) return {kind, reason};
  const auto known = context.secrets ? context.secrets() : std::vector<Bytes>();
  if (!known)
    return {kind, reason + "; its words may hold an earlier secret, so they are not shown"};
  for (const Bytes& secret : *known) secrets.emplace_back(*secret);
  return {kind, reason + ": " + Printable(MaskSecrets(said, secrets))};
}

ProcessOptions CommandFor(const Action& action, const CallContext& context) {
  const auto& exec = std::get<ExecAction>(action.what);
  const std::string& folder = context.directory.native();
  ProcessOptions options{
      .arguments = exec.arguments,
      .environment = {{"HOTCONF_OUTPUT", context.output},
                      {"HOTCONF_DIR", folder},
                      {"HOTCONF_GENERATION", std::to_string(context.generation)}},
      .directory = exec.directory,
      .timeout = context.timeout.value_or(action.timeout),
      .max_output_bytes = action.output_bytes,
      .spare_survivors = exec.may_start_daemon};
  for (std::string& argument : options.arguments) {
    if (context.mark) argument = ReplaceAll(argument, kMarkTag, *context.mark);
    argument = ReplaceAll(argument, kFolderTag, folder);
  }
  return options;
}

Outcome JudgeCommand(const Result<ProcessResult>& ended, const Action& action,
                     const CallContext& context) {
  if (!ended.ok()) return {Outcome::Kind::kNotMade, ended.error().message};
  // As for want of memory.
  if (ended->signal == SIGKILL) return {Outcome::Kind::kNotMade, ended->Ending()};
  if (ended->ok()) return {};
  const std::string said = fmt::format("{}\n{}", Trim(ended->err), Trim(ended->out));
  if (!ended->timed_out) {
    return Failure(Outcome::Kind::kRefused, ended->Ending(), said, action, context);
  }
  return Failure(Outcome::Kind::kUnanswered,
                 "timed out after " + FormatDuration(context.timeout.value_or(action.timeout)),
                 said, action, context);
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
                    const CallContext& context, const net::Request& sent) {
  if (!answer.ok()) {
    return {ShortOfDescriptors() ? Outcome::Kind::kNotMade : Outcome::Kind::kUnreachable,
            answer.error().message};
  }
  const auto& http = std::get<HttpAction>(action.what);
  const bool expected =
      http.statuses.empty() ? answer->ok() : std::ranges::count(http.statuses, answer->status) > 0;
  std::string text = http.contains;
  if (context.mark && action.ExpectsMark()) {
    text = context.mark->empty() ? "" : ReplaceAll(text, kMarkTag, *context.mark);
  }
  if (expected && answer->body.find(text) != std::string::npos) return {};
  const std::string reason =
      fmt::format("answered {}{}", answer->status, expected ? " without " + Quote(text) : "");
  const std::vector<std::string> credentials = CredentialsIn(sent);
  return Failure(Outcome::Kind::kRefused, reason, answer->body, action, context,
                 {credentials.begin(), credentials.end()});
}

}  // namespace

void ActionRunner::Start(const CallContext& context, Done done) {
  Cancel();
  done_ = std::move(done);
  const Duration timeout = context.timeout.value_or(action_.timeout);
  const auto finish = lifetime_.Guard([this](const Result<void>& result) { Finish(result); });
  if (action_.ForChild()) {
    ReachChild(context, /*restarted=*/false);
  } else if (const auto* http = std::get_if<HttpAction>(&action_.what)) {
    Send(*http, context);
  } else if (const auto* signal = std::get_if<SignalAction>(&action_.what)) {
    if (signal->runtime_info) return SignalAndConfirm(*signal, timeout);
    Signal(RoundOf(*signal), timeout);
  } else if (const auto* rollout = std::get_if<RolloutAction>(&action_.what)) {
    rollout_.emplace(*clients_.kube, *rollout, context.digest, timeout, finish);
  } else {
    process_.emplace(clients_.loop, CommandFor(action_, context),
                     [this, context](const Result<ProcessResult>& ended) {
                       Finish(JudgeCommand(ended, action_, context));
                     });
  }
}

void ActionRunner::Cancel() {
  done_ = nullptr;
  lifetime_.Reset();
  wait_.Stop();
  request_.Cancel();
  process_.reset();
  rollout_.reset();
  witness_.reset();
}

void ActionRunner::Send(const HttpAction& http, const CallContext& context) {
  constexpr int kMostDenials = 3;
  Result<net::Request> request = RequestFor(http, context.timeout.value_or(action_.timeout));
  if (!request.ok()) {
    return clients_.loop.Post(lifetime_.Guard([this, error = request.error()] {
      Finish(Outcome{Outcome::Kind::kNotMade, error.ToString()});
    }));
  }
  if (context.mark) request->url = ReplaceAll(request->url, kMarkTag, *context.mark);
  auto judge = [this, &http, context, sent = *request](const Result<net::Response>& got) {
    Outcome outcome = JudgeAnswer(got, action_, context, sent);
    if (got.ok()) outcome.status = got->status;
    if (got.ok()) denials_ = got->status == 401 ? denials_ + 1 : 0;
    if (outcome.status == 401 && denials_ >= kMostDenials) outcome.pause = http.after_unauthorized;
    Finish(outcome);
  };
  request_.Send(http, *std::move(request), std::move(judge));
}

void ActionRunner::ReachChild(const CallContext& context, bool restarted) {
  const auto then = lifetime_.Guard([this, context, restarted](bool up) {
    up ? OnChildUp(context, restarted)
       : Finish(Outcome{Outcome::Kind::kUnreachable, "it has ended"});
  });
  Is(ChildAction::kRestart, action_) ? clients_.child->AwaitStart(then)
                                     : clients_.child->AwaitUp(then);
}

void ActionRunner::OnChildUp(const CallContext& context, bool restarted) {
  const auto* signal = std::get_if<SignalAction>(&action_.what);
  if (Is(ChildAction::kProbe, action_)) return Finish(Outcome{});
  if (context.child_is_current()) return Finish(Outcome{.needless = !restarted});
  const Duration timeout = context.timeout.value_or(action_.timeout);
  if (signal == nullptr) {
    clients_.child->Restart(action_.timeout);
    return ReachChild(context, /*restarted=*/true);
  }
  signal->runtime_info ? SignalAndConfirm(*signal, timeout) : Signal(RoundOf(*signal), timeout);
}

SignalRound ActionRunner::RoundOf(const SignalAction& signal) const {
  const Supervised* child = signal.child ? clients_.child->process() : nullptr;
  if (child == nullptr) return {signal, catchers_};
  return {signal, catchers_, SignalRound::Child{child->pid(), child->listed_pid()}};
}

// A Prometheus that cannot be asked is not up, and is left alone.
void ActionRunner::SignalAndConfirm(const SignalAction& signal, Duration timeout) {
  witness_.emplace(clients_.loop, clients_.http, signal.runtime_info.value(), timeout);
  witness_->Prepare([this, &signal, timeout](const Outcome& outcome) {
    if (!outcome.ok()) return Finish(outcome);
    Signal(RoundOf(signal), timeout);
  });
}

void ActionRunner::Signal(SignalRound round, Duration timeout) {
  constexpr Duration kPause = std::chrono::milliseconds(5);
  clients_.worker.Submit(
      [next = std::move(round), timeout]() mutable {
        next.Advance(timeout);
        return next;
      },
      lifetime_.Guard([this, timeout, kPause](const SignalRound& advanced) {
        catchers_ = advanced.catchers();
        if (advanced.outcome() && advanced.outcome()->ok() && witness_) {
          return witness_->Confirm([this](const Outcome& outcome) { Finish(outcome); });
        }
        if (advanced.outcome()) return Finish(*advanced.outcome());
        wait_.Start(kPause, [this, advanced, timeout] { Signal(advanced, timeout); });
      }));
}

void ActionRunner::Finish(const Outcome& outcome) { std::exchange(done_, nullptr)(outcome); }

void ActionRunner::Finish(const Result<void>& result) {
  Finish(result.ok() ? Outcome{} : Outcome{Outcome::Kind::kUnreachable, result.error().ToString()});
}

Outcome RunCommand(const Action& action, const CallContext& context) {
  return JudgeCommand(RunProcess(CommandFor(action, context)), action, context);
}

}  // namespace hotconf::action
