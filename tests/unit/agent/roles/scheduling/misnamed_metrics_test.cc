#include "agent/roles/scheduling/misnamed_metrics.h"

#include <gmock/gmock.h>

#include "world.h"

namespace hotconf::scheduling {
namespace {

TEST(MisnamedMetrics, FollowsTheSeriesAndTheNodes) {
  World world("");
  MisnamedMetrics misnamed;
  const auto warnings = [&] { return ToString(misnamed.Find(world.cluster)); };
  world.SetMetric("load", {{"a:9100", "1"}});
  EXPECT_EQ(warnings(), "");
  world.AddNode("a");
  EXPECT_THAT(warnings(), testing::HasSubstr(R"(no Node's, such as "a:9100")"));
  world.SetMetric("load", {{"b", "1"}});
  EXPECT_THAT(warnings(), testing::HasSubstr(R"(such as "b")"));
  world.AddNode("b");
  EXPECT_EQ(warnings(), "");
}

}  // namespace
}  // namespace hotconf::scheduling
