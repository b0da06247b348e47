#include "agent/roles/action/reload_witness.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/core/json.h"
#include "base/document/scalars.h"

namespace hotconf::action {

using namespace std::chrono_literals;

void ReloadWitness::Prepare(Done done) {
  done_ = std::move(done);
  Ask([this](const LastReload& last) {
    before_ = last;
    // A reload within the same second would show the same time.
    constexpr Duration kTick = 1010ms;
    const WallTime now = WallNow();
    const Duration left = std::clamp<WallTime>(last.success_time, now - kTick, now) + kTick - now;
    wait_.Start(left, [this] { Finish(Outcome::Kind::kAccepted); });
  });
}

void ReloadWitness::Confirm(Done done) {
  done_ = std::move(done);
  signalled_ = std::chrono::steady_clock::now();
  Ask([this](const LastReload& now) { Judge(now); });
}

void ReloadWitness::Judge(const LastReload& now) {
  if (now.succeeded && now.success_time != before_.success_time) {
    return Finish(Outcome::Kind::kAccepted);
  }
  // One failure after another shows no change. Should this reload be a slow success instead, the
  // next attempt finds that.
  constexpr Duration kPatience = 2s;
  const Duration waited = std::chrono::steady_clock::now() - signalled_;
  if (!now.succeeded && (before_.succeeded || waited >= kPatience)) {
    return Finish(Outcome::Kind::kRefused, "says that the reload failed; see Prometheus's log");
  }
  if (waited >= timeout_) {
    return Finish(Outcome::Kind::kUnanswered, "shows no reload after " + FormatDuration(timeout_));
  }
  wait_.Start(100ms, [this] { Ask([this](const LastReload& later) { Judge(later); }); });
}

void ReloadWitness::Ask(std::function<void(const LastReload&)> then) {
  Result<net::Request> request = RequestFor(runtime_info_, timeout_);
  if (!request.ok()) {
    return wait_.Start({}, [this, why = request.error().ToString()] {
      Finish(Outcome::Kind::kNotMade, "cannot be asked: " + why);
    });
  }
  auto read = [this, told = std::move(then)](const Result<net::Response>& answer) {
    if (!answer.ok()) {
      return Finish(Outcome::Kind::kUnreachable, "gave no answer: " + answer.error().message);
    }
    if (!answer->ok()) {
      return Finish(Outcome::Kind::kUnreachable, fmt::format("answered {}", answer->status));
    }
    const Result<Json> parsed = ParseJson(answer->body);
    const Json info = parsed.ok() ? JsonAt(*parsed, {"data"}) : Json();
    const Json& succeeded = JsonAt(info, {"reloadConfigSuccess"});
    const std::optional<WallTime> time = ParseTime(JsonText(info, {"lastConfigTime"}));
    if (!succeeded.is_boolean() || !time) {
      return Finish(Outcome::Kind::kUnreachable, "does not say how the last reload went");
    }
    told({succeeded.get<bool>(), *time});
  };
  request_.Send(runtime_info_, *std::move(request), std::move(read));
}

void ReloadWitness::Finish(Outcome::Kind kind, const std::string& message) {
  Outcome outcome{kind};
  if (!outcome.ok()) outcome.message = net::DisplayUrl(runtime_info_.request.url) + " " + message;
  std::exchange(done_, nullptr)(outcome);
}

}  // namespace hotconf::action
