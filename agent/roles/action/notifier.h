#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "agent/roles/action/courier.h"
#include "base/loop/timer.h"

namespace hotconf::notify {

struct NotifyOptions {
  std::vector<Target> targets;
  // Each target waits until those before it have accepted or given up. Otherwise none waits.
  bool in_order = false;
  // A change within `quiet` of the last waits for that much quiet, but for `max_delay` at most.
  Duration quiet = std::chrono::milliseconds(250);
  Duration max_delay = std::chrono::seconds(2);
};

// Tells one output's targets of its changes, gathering bursts. Loop thread only.
class Notifier {
 public:
  // `options` must outlive it. `changed` runs when Pump() may have work, or the state has changed.
  Notifier(const Means& means, const NotifyOptions& options, Logger logger,
           std::function<void()> changed);

  // The files have changed, so every target is owed a call.
  void Announce();
  // Starts the calls that are due.
  void Pump(const Occasion& occasion);

  bool settled() const;
  // Whether every target that can be called yet has been, since the last change.
  bool tried() const;
  // The newest generation that all have accepted, where `placed` is the one now in place.
  uint64_t Accepted(uint64_t placed) const;
  // In the order of the targets.
  std::deque<Courier>& couriers() { return couriers_; }
  const std::deque<Courier>& couriers() const { return couriers_; }

 private:
  using Clock = std::chrono::steady_clock;

  const NotifyOptions& options_;
  const std::function<void()> changed_;
  std::deque<Courier> couriers_;
  Clock::time_point quiet_at_;
  Clock::time_point gathering_ends_;
  Timer gathering_;
};

}  // namespace hotconf::notify
