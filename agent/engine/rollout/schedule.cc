#include "agent/engine/rollout/schedule.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/hash.h"
#include "base/document/scalars.h"

namespace hotconf::rollout {

int PercentileOf(std::string_view node) {
  return static_cast<int>(std::stoull(Sha256(node).substr(0, 8), nullptr, 16) % 100);
}

size_t Schedule::WaveOf(std::string_view node, const Labels& labels) const {
  const int percentile = PercentileOf(node);
  const auto includes = [&](const Wave& wave) {
    return percentile < wave.percent && wave.nodes.Matches(labels);
  };
  return std::ranges::find_if(waves, includes) - waves.begin();
}

bool Schedule::needs_labels() const {
  return std::ranges::any_of(waves, [](const Wave& wave) { return !wave.nodes.empty(); });
}

bool Schedule::needs_passes() const {
  return std::any_of(waves.begin() + 1, waves.end(),
                     [](const Wave& wave) { return wave.verified > 0; });
}

Duration Schedule::length() const { return std::ranges::max(waves, {}, &Wave::after).after; }

Schedule ReadSchedule(const Reader& section) {
  constexpr Duration kLongest = std::chrono::hours(365 * 24);  // Keeps sums within the clock.
  constexpr int64_t kMostPasses = 100;                         // They are all listed in the Lease.
  section.Only({"waves"});
  const Reader list = section.Required("waves");
  Schedule schedule;
  for (const Reader& wave : list.Items()) {
    wave.Only({"nodeSelector", "percent", "after", "verified"});
    schedule.waves.push_back(
        {Selector::Read(wave["nodeSelector"]), static_cast<int>(wave["percent"].Int(100, 1, 100)),
         wave["after"].Time(), static_cast<size_t>(wave["verified"].Int(1, 0, kMostPasses))});
    if (schedule.waves.size() == 1 && wave["verified"].Int(0, 0, kMostPasses) > 0) {
      wave["verified"].Fail("counts passes in earlier waves, and the first has none");
    }
    if (schedule.waves.back().after > kLongest) wave["after"].Fail("must be a year at most");
  }
  if (schedule.waves.empty() || !schedule.waves.back().nodes.empty() ||
      schedule.waves.back().percent != 100) {
    if (list.present()) list.Fail("must end with a wave for all other nodes, such as {after: 20m}");
  }
  return schedule;
}

Errors HastyWaves(const Schedule& schedule, Duration proving_time) {
  Errors warnings;
  for (size_t i = 1; i < schedule.waves.size(); ++i) {
    const Duration gap = schedule.waves[i].after - schedule.waves[i - 1].after;
    if (gap >= proving_time || schedule.waves[i].verified > 0) continue;
    warnings.push_back(
        {.message = fmt::format("is due {} after the wave before it, but check and verify can take "
                                "{}, so a failure may come too late to halt it",
                                FormatDuration(gap), FormatDuration(proving_time)),
         .key = fmt::format("rollout.waves[{}]", i)});
  }
  return warnings;
}

}  // namespace hotconf::rollout
