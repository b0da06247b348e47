#include "agent/roles/extender/election.h"

#include <utility>

#include "base/core/host.h"

namespace hotconf::extender {

Election::Election(kube::Client& client, Logger logger, const std::string& lease,
                   std::chrono::seconds duration, std::function<void()> on_round)
    : logger_(logger),
      duration_(duration),
      on_round_(std::move(on_round)),
      identity_(NewInstanceName()),
      timer_(client.loop()),
      lease_(client, client.default_namespace(), lease) {
  Compete();
}

void Election::Compete() {
  lease_.Update([this](kube::Lease& lease) { return Claim(lease); },
                [this, started = Clock::now()](const Result<kube::Lease>& stored) {
                  OnOutcome(started, stored);
                });
}

bool Election::Claim(kube::Lease& lease) {
  if (std::exchange(seen_version_, lease.version) != lease.version) seen_at_ = Clock::now();
  if (lease.holder != identity_) {
    if (!lease.holder.empty() && Clock::now() - seen_at_ <= lease.duration) return false;
    lease.holder = identity_;
    lease.acquire_time = WallNow();
    lease.transitions += lease.exists() ? 1 : 0;
  }
  lease.duration = duration_;
  lease.renew_time = WallNow();
  return true;
}

void Election::OnOutcome(Clock::time_point started, const Result<kube::Lease>& stored) {
  if (stored.ok()) {
    problem_.reset();
    const bool ours = stored->holder == identity_;
    leading_until_ = ours ? started + 2 * RoundLength() : Clock::time_point();
    if (std::exchange(holder_, stored->holder) != stored->holder) {
      logger_.Info("node labels have a new writer", {{"holder", holder_}, {"self", ours}});
    }
  } else if (!std::exchange(problem_, stored.error())) {
    logger_.Warn("cannot use the Lease for node labels", {{"error", stored.error().message}});
  }
  timer_.Start(Jitter(RoundLength(), 0.1), [this] { Compete(); });
  on_round_();
}

void Election::Resign(const std::function<void()>& done) {
  leading_until_ = {};
  if (holder_ != identity_) return done();
  // Whichever of the deadline and the answer comes first.
  const auto finish = [this, done] {
    timer_.Stop();
    if (!std::exchange(resigned_, true)) done();
  };
  const auto release = [this](kube::Lease& lease) {
    return std::exchange(lease.holder, "") == identity_;
  };
  lease_.Update(release, [finish](const Result<kube::Lease>&) { finish(); });
  timer_.Start(RoundLength(), finish);
}

}  // namespace hotconf::extender
