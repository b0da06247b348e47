#include <gtest/gtest.h>

#include <string>

#include "fleet_model.h"
#include "tests/unit/support/seeds.h"

namespace hotconf::rollout::test {
namespace {

using hotconf::test::NumberIn;

TEST(FleetSimulation, KeepsTheGuaranteeAndDeliversGoodContent) {
#ifdef NDEBUG
  constexpr uint64_t kSeeds = 1000;
#else
  constexpr uint64_t kSeeds = 50;  // Under a sanitizer.
#endif
  const uint64_t first = NumberIn("HOTCONF_SEED", 1);
  for (uint64_t seed = first; seed < first + NumberIn("HOTCONF_SEEDS", kSeeds); ++seed) {
    FleetModel fleet(seed);
    const std::string broken = fleet.Run();
    ASSERT_EQ(broken, "") << "HOTCONF_SEED=" << seed << ": " << fleet.story();
  }
}

}  // namespace
}  // namespace hotconf::rollout::test
