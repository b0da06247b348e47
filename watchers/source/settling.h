#pragma once

#include <chrono>
#include <optional>

#include "base/core/time.h"

namespace hotconf {

// Works out SourceState::settling. A source that never falls quiet must not keep a deploy script
// waiting, so one spell of doubts counts for twice `confirmDelay` at most. Any one thread.
class Settling {
 public:
  explicit Settling(Duration confirm_delay) : longest_(2 * confirm_delay) {}

  // Call it after each look, with whether that has left a change unconfirmed.
  bool After(bool unconfirmed) {
    const SteadyTime now = std::chrono::steady_clock::now();
    since_ = unconfirmed ? std::optional(since_.value_or(now)) : std::nullopt;
    return since_ && now - *since_ < longest_;
  }

 private:
  const Duration longest_;
  std::optional<SteadyTime> since_;
};

}  // namespace hotconf
