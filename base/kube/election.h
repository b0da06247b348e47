#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "base/core/log.h"
#include "base/kube/lease.h"
#include "base/loop/timer.h"

namespace hotconf::kube {

// Competes for a Lease from its construction on. Another's Lease counts as expired once it has been
// seen unchanged for its duration, so clocks need not agree. Loop thread only.
class Election {
 public:
  struct Terms {
    std::string ns;
    std::string lease;
    std::string identity;  // No two candidates may have the same.
    std::chrono::seconds duration{};
    Duration round{};  // Between attempts. At most a third of the duration.
  };

  // `on_round` runs after each attempt to take or renew the Lease, and must not destroy this.
  Election(Client& client, Logger logger, Terms terms, std::function<void()> on_round);

  // Turns false well before another replica may take over, also when renewals hang.
  bool leading() const { return Clock::now() < leading_until_; }
  // As last seen. Empty if nobody.
  const std::string& holder() const { return holder_; }
  const std::optional<Error>& problem() const { return problem_; }

  // Before destruction: frees the Lease, so that a successor need not wait. Calls `done`, which may
  // be at once and may destroy this, within a round.
  void Resign(const std::function<void()>& done);

 private:
  using Clock = std::chrono::steady_clock;

  void Compete();
  bool Claim(Lease& lease);
  void OnOutcome(Clock::time_point started, const Result<Lease>& stored);

  Logger logger_;
  Terms terms_;
  std::function<void()> on_round_;
  std::string holder_;
  std::string seen_version_;
  Clock::time_point seen_at_;
  Clock::time_point leading_until_;
  std::optional<Error> problem_;
  bool resigned_ = false;
  Timer timer_;
  LeaseClient lease_;
};

}  // namespace hotconf::kube
