#pragma once

#include <chrono>
#include <optional>

#include "base/core/time.h"

namespace hotconf {

// Judges a series of probes: a program must become healthy within `timeout`, and then stay so for
// `hold`. A plain value, which reads no clock.
struct HealthWindow {
  using TimePoint = std::chrono::steady_clock::time_point;
  enum class Result { kOpen, kPassed, kFailed };

  TimePoint began;
  Duration timeout{};
  Duration hold{};
  bool forgiving = false;  // A failure within `hold` starts that again, while there is time.
  std::optional<TimePoint> healthy_since;

  Result Observe(bool healthy, TimePoint now) {
    if (healthy) {
      healthy_since = healthy_since.value_or(now);
      return now - *healthy_since >= hold ? Result::kPassed : Result::kOpen;
    }
    if (forgiving) healthy_since.reset();
    return healthy_since || now - began >= timeout ? Result::kFailed : Result::kOpen;
  }
};

}  // namespace hotconf
