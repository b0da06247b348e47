#include "agent/roles/action/notifier.h"

#include <algorithm>
#include <utility>

namespace hotconf::notify {

Notifier::Notifier(const Means& means, const NotifyOptions& options, Logger logger,
                   std::function<void()> changed)
    : options_(options), changed_(std::move(changed)), gathering_(means.loop) {
  for (const Target& target : options.targets) {
    couriers_.emplace_back(means, target, logger, changed_);
  }
}

void Notifier::Announce() {
  for (Courier& courier : couriers_) courier.Owe();
  const Clock::time_point now = Clock::now();
  const bool was_quiet = now >= std::exchange(quiet_at_, now + options_.quiet);
  if (was_quiet) return;
  if (!gathering_.active()) gathering_ends_ = now + options_.max_delay;
  gathering_.Start(std::min(quiet_at_, gathering_ends_) - now, changed_);
}

void Notifier::Pump(const Occasion& occasion) {
  if (gathering_.active()) return;
  for (Courier& courier : couriers_) {
    if (courier.due()) courier.Call(occasion);
    if (options_.in_order && !courier.settled() && !courier.given_up()) return;
  }
}

bool Notifier::settled() const { return std::ranges::all_of(couriers_, &Courier::settled); }

bool Notifier::tried() const {
  for (const Courier& courier : couriers_) {
    if (!courier.tried()) return false;
    if (options_.in_order && !courier.settled() && !courier.given_up()) break;
  }
  return true;
}

uint64_t Notifier::Accepted(uint64_t placed) const {
  uint64_t accepted = placed;
  for (const Courier& courier : couriers_) {
    if (!courier.settled()) accepted = std::min(accepted, courier.accepted_generation());
  }
  return accepted;
}

}  // namespace hotconf::notify
