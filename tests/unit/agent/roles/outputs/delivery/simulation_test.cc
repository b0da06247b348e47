#include "simulation.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "tests/unit/support/seeds.h"

namespace hotconf::delivery::model {
namespace {

constexpr size_t kStepsInHistory = 400;
#ifdef NDEBUG
constexpr size_t kUsualSteps = 1'000'000;
#else
constexpr size_t kUsualSteps = 20'000;  // Under a sanitizer.
#endif

// Some histories are calm, so that long chains of work get done, and some are all faults.
std::vector<Step> HistoryOf(uint32_t seed) {
  std::mt19937 random(seed);
  std::array<unsigned, 18> weights = {0, 3, 8, 4, 3, 2, 1, 1, 1, 2, 1, 1, 4, 1, 3, 1, 3, 2};
  for (unsigned& weight : weights) weight *= random() % 3;
  weights[0] = 30 << random() % 4;
  std::discrete_distribution<int> kinds(weights.begin(), weights.end());
  std::vector<Step> steps(kStepsInHistory);
  for (Step& step : steps) {
    step = {static_cast<Step::Kind>(kinds(random)), static_cast<uint32_t>(random())};
  }
  return steps;
}

// Cuts out ever shorter runs of steps, for as long as the same thing goes wrong without them.
std::vector<Step> Shortest(uint32_t seed, std::vector<Step> steps, const std::string& fault) {
  for (ptrdiff_t run = std::ssize(steps); run > 0;) {
    const size_t before = steps.size();
    for (ptrdiff_t at = 0; at + run <= std::ssize(steps);) {
      std::vector<Step> fewer = steps;
      fewer.erase(fewer.begin() + at, fewer.begin() + at + run);
      if (Simulation(seed, false).Run(fewer) == fault) {
        steps = std::move(fewer);
      } else {
        at += run;
      }
    }
    if (run > 1 || steps.size() == before) run /= 2;
  }
  return steps;
}

// HOTCONF_SEED is the first seed, and HOTCONF_STEPS how many steps to take from there.
TEST(Simulation, EveryClaimIsTrueWhateverGoesWrong) {
  auto seed = static_cast<uint32_t>(test::NumberIn("HOTCONF_SEED", 1));
  const size_t total = test::NumberIn("HOTCONF_STEPS", kUsualSteps);
  for (size_t taken = 0; taken < total; taken += kStepsInHistory, ++seed) {
    const std::vector<Step> steps = HistoryOf(seed);
    const std::optional<std::string> fault = Simulation(seed, false).Run(steps);
    if (!fault) continue;
    Simulation again(seed, true);
    again.Run(Shortest(seed, steps, *fault));
    FAIL() << "HOTCONF_SEED=" << seed << ": " << *fault << "\n" << again.trace();
  }
}

}  // namespace
}  // namespace hotconf::delivery::model
