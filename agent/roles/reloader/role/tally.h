// Reloader's counters and histograms, under its names. Loop thread only.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string_view>

#include "base/core/metrics.h"
#include "base/core/time.h"

namespace hotconf::reloader {

class Tally {
 public:
  enum class Counter {
    kReloads,
    kReloadsByNamespace,
    kReconciles,
    kActions,
    kSkipped,
    kErrors,
    kRetries,
    kQueued,
    kEventsReceived,
    kEventsProcessed,
    kScanned,
    kMatched,
  };
  enum class Timing { kReconcile, kAction, kQueue };

  Tally();

  void Count(Counter counter, const Metrics::Labels& labels = {}, uint64_t times = 1);
  void Time(Timing timing, Duration span, const Metrics::Labels& labels = {});
  void Measure(Metrics& metrics) const;

 private:
  static constexpr std::array kBoundsInSeconds = {0.005, 0.01, 0.025, 0.05, 0.1,  0.25,
                                                  0.5,   1.0,  2.5,   5.0,  10.0, 30.0};
  struct Spread {
    std::array<uint64_t, kBoundsInSeconds.size() + 1> counts{};
    double seconds = 0;
  };

  std::map<std::pair<Counter, Metrics::Labels>, uint64_t> counts_;
  std::map<std::pair<Timing, Metrics::Labels>, Spread> spreads_;
};

}  // namespace hotconf::reloader
