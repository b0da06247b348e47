#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "agent/roles/action/action.h"
#include "agent/roles/action/caller.h"
#include "base/core/log.h"
#include "base/loop/timer.h"

namespace hotconf::notify {

// An action, and how hard to try it.
struct Target {
  Action action;
  std::string id;        // Tells it from the output's other targets. May hold a credential.
  int64_t attempts = 0;  // For each change. 0: no limit.
  Duration first_retry = std::chrono::milliseconds(100);
  Duration longest_retry = std::chrono::seconds(5);
  bool on_start = true;
};

// Knows whether one target is owed a call, with one in flight and at most one waiting. It makes no
// call by itself: its owner calls Call() when it is due() and the time is right. Loop thread only.
class Courier {
 public:
  // `target` must outlive it. `changed` runs when a call or a wait has ended.
  Courier(const Means& means, const Target& target, Logger logger, std::function<void()> changed);

  // What the program has is out of date, whatever a call now in flight comes to.
  void Owe();
  // Nothing is owed any more. Requires !calling().
  void Waive();
  // Forgets failed attempts, so that what is owed is due at once.
  void Retry();
  // Requires due().
  void Call(const Occasion& occasion);

  bool settled() const { return !owed_ && !calling(); }
  bool calling() const { return caller_.busy(); }
  bool due() const { return owed_ && !calling() && !wait_.active() && !given_up(); }
  bool given_up() const { return target_.attempts > 0 && failures_ >= target_.attempts; }
  // Whether it is settled, or a call has failed since the last Owe().
  bool tried() const { return settled() || failures_ > 0; }
  // That of the last call that was accepted.
  uint64_t accepted_generation() const { return accepted_generation_; }
  // Empty unless the last call failed.
  std::string error() const;
  uint64_t count(Outcome::Kind kind) const { return counts_.at(static_cast<size_t>(kind)); }
  // How many answers had each HTTP status.
  const std::map<int, uint64_t>& statuses() const { return statuses_; }
  // How often it has run out of attempts.
  uint64_t abandoned() const { return abandoned_; }
  Duration last_duration() const { return last_duration_; }
  const Target& target() const { return target_; }

 private:
  void OnOutcome(const Occasion& occasion, const Outcome& outcome);

  const Target& target_;
  const Logger logger_;
  const std::function<void()> changed_;
  bool owed_ = false;
  int64_t failures_ = 0;
  uint64_t accepted_generation_ = 0;
  std::string failure_;
  std::array<uint64_t, 4> counts_{};
  std::map<int, uint64_t> statuses_;
  uint64_t abandoned_ = 0;
  Duration last_duration_{};
  Backoff backoff_;
  Timer wait_;
  Caller caller_;
};

}  // namespace hotconf::notify
