#include "base/kube/election.h"

#include <utility>

namespace hotconf::kube {

Election::Election(Client& client, Logger logger, Terms terms, std::function<void()> on_round)
    : logger_(logger),
      terms_(std::move(terms)),
      on_round_(std::move(on_round)),
      timer_(client.loop()),
      lease_(client, terms_.ns, terms_.lease) {
  Compete();
}

void Election::Compete() {
  lease_.Update(
      [this](Lease& lease) { return Claim(lease); },
      [this, started = Clock::now()](const Result<Lease>& stored) { OnOutcome(started, stored); });
}

bool Election::Claim(Lease& lease) {
  if (std::exchange(seen_version_, lease.version) != lease.version) seen_at_ = Clock::now();
  if (lease.holder != terms_.identity) {
    if (!lease.holder.empty() && Clock::now() - seen_at_ <= lease.duration) return false;
    lease.holder = terms_.identity;
    lease.acquire_time = WallNow();
    lease.transitions += lease.exists() ? 1 : 0;
  }
  lease.duration = terms_.duration;
  lease.renew_time = WallNow();
  return true;
}

void Election::OnOutcome(Clock::time_point started, const Result<Lease>& stored) {
  if (stored.ok()) {
    problem_.reset();
    const bool ours = stored->holder == terms_.identity;
    leading_until_ = ours ? started + Duration(terms_.duration) * 2 / 3 : Clock::time_point();
    if (std::exchange(holder_, stored->holder) != stored->holder) {
      logger_.Info("the Lease has a new holder",
                   {{"lease", terms_.lease}, {"holder", holder_}, {"self", ours}});
    }
  } else if (!std::exchange(problem_, stored.error())) {
    logger_.Warn("cannot use the Lease",
                 {{"lease", terms_.lease}, {"error", stored.error().message}});
  }
  timer_.Start(Jitter(terms_.round, 0.1), [this] { Compete(); });
  on_round_();
}

void Election::Resign(const std::function<void()>& done) {
  leading_until_ = {};
  if (holder_ != terms_.identity) return done();
  // Whichever of the deadline and the answer comes first.
  const auto finish = [this, done] {
    timer_.Stop();
    if (!std::exchange(resigned_, true)) done();
  };
  const auto release = [this](Lease& lease) {
    return std::exchange(lease.holder, "") == terms_.identity;
  };
  lease_.Update(release, [finish](const Result<Lease>&) { finish(); });
  timer_.Start(terms_.round, finish);
}

}  // namespace hotconf::kube
