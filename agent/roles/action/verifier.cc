#include "agent/roles/action/verifier.h"

#include <fmt/core.h>

#include <utility>

#include "base/document/scalars.h"

namespace hotconf::notify {

void Verifier::Start(Occasion occasion, Done done) {
  Cancel();
  occasion_ = std::move(occasion);
  done_ = std::move(done);
  started_ = Clock::now();
  healthy_since_.reset();
  ProbeLater();
}

void Verifier::Cancel() {
  done_ = nullptr;
  wait_.Stop();
  caller_.Cancel();
}

void Verifier::ProbeLater() {
  wait_.Start(options_.interval, [this] {
    caller_.Start(occasion_, [this](const Outcome& outcome) { Judge(outcome); });
  });
}

void Verifier::Judge(const Outcome& outcome) {
  const Clock::time_point now = Clock::now();
  if (outcome.ok()) {
    healthy_since_ = healthy_since_.value_or(now);
    if (now - *healthy_since_ < options_.hold) return ProbeLater();
    return std::exchange(done_, nullptr)({});
  }
  if (!healthy_since_ && now - started_ < options_.timeout) return ProbeLater();
  const std::string how = healthy_since_
                              ? "did not keep succeeding for " + FormatDuration(options_.hold)
                              : "did not succeed within " + FormatDuration(options_.timeout);
  std::exchange(done_, nullptr)(
      Error{fmt::format("{} {}: {}", options_.probe.Label(), how, outcome.message)});
}

}  // namespace hotconf::notify
