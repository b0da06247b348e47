#include "agent/roles/action/courier.h"

#include <fmt/core.h>

#include <utility>

namespace hotconf::notify {

Courier::Courier(const Means& means, const Target& target, Logger logger,
                 std::function<void()> changed)
    : target_(target),
      logger_(logger),
      changed_(std::move(changed)),
      backoff_(target.first_retry, target.longest_retry),
      wait_(means.loop),
      caller_(means, target.action) {}

void Courier::Owe() {
  owed_ = true;
  Retry();
}

void Courier::Waive() {
  owed_ = false;
  failure_.clear();
  Retry();
}

void Courier::Retry() {
  failures_ = 0;
  backoff_.Reset();
  wait_.Stop();
}

void Courier::Call(const Occasion& occasion) {
  owed_ = false;
  const auto began = std::chrono::steady_clock::now();
  caller_.Start(occasion, [this, occasion, began](const Outcome& outcome) {
    last_duration_ = std::chrono::steady_clock::now() - began;
    OnOutcome(occasion, outcome);
    changed_();
  });
}

std::string Courier::error() const {
  if (failure_.empty()) return "";
  return fmt::format("{}: {}{}", target_.action.Label(), failure_,
                     given_up() ? " (no attempts left until a change or a reload)" : "");
}

void Courier::OnOutcome(const Occasion& occasion, const Outcome& outcome) {
  ++counts_.at(static_cast<size_t>(outcome.kind));
  if (outcome.status != 0) ++statuses_[outcome.status];
  const bool repeated = std::exchange(failure_, outcome.message) == outcome.message;
  if (outcome.ok()) {
    Retry();
    accepted_generation_ = occasion.generation;
    logger_.Info("call accepted", {{"output", occasion.output},
                                   {"target", target_.action.Label()},
                                   {"generation", occasion.generation}});
    return;
  }
  // If more became owed during the call, that has had no attempt yet.
  if (!std::exchange(owed_, true)) {
    ++failures_;
    if (given_up()) {
      ++abandoned_;
    } else {
      wait_.Start(backoff_.Next(), changed_);
    }
  }
  if (!repeated || given_up()) {
    logger_.Warn("call failed", {{"output", occasion.output}, {"error", error()}});
  }
}

}  // namespace hotconf::notify
