#include "agent/halt/halt.h"

#include <gtest/gtest.h>

#include <string>

namespace hotconf::halt {
namespace {

kube::Lease LeaseWith(const std::string& record) {
  return {.annotations = {{std::string(kAnnotation), record}}};
}

TEST(Halts, Version1IsReadable) {
  const Result<Halts> halts = ReadHalts(LeaseWith(R"({"version":1,"halts":[{"subject":"s",
      "digest":"sha256:1","node":"n","reason":"r","time":"1970-01-01T00:00:00.000Z"}]})"));
  ASSERT_TRUE(halts.ok());
  EXPECT_EQ(*halts, (Halts{{"s", "sha256:1", "n", "r", WallTime()}}));
  EXPECT_NE(FindHalt(*halts, "s", "sha256:1"), nullptr);
  EXPECT_EQ(FindHalt(*halts, "other", "sha256:1"), nullptr);
}

TEST(Halts, TheFirstFailureStandsAndTheOldestGo) {
  kube::Lease lease;
  EXPECT_TRUE(AddHalt(lease, {"s", "1", "first"}, 2));
  EXPECT_FALSE(AddHalt(lease, {"s", "1", "second"}, 2));
  EXPECT_TRUE(AddHalt(lease, {"s", "2"}, 2));
  EXPECT_TRUE(AddHalt(lease, {"t", "3"}, 2));
  EXPECT_EQ(*ReadHalts(lease), (Halts{{"s", "2"}, {"t", "3"}}));
  EXPECT_TRUE(ClearHalts(lease, "s"));
  EXPECT_FALSE(ClearHalts(lease, "s"));
  EXPECT_EQ(*ReadHalts(lease), (Halts{{"t", "3"}}));
}

TEST(Halts, ARecordThatCannotBeReadIsNotOverwritten) {
  for (const char* record : {"{", R"({"version":2,"halts":[]})"}) {
    kube::Lease lease = LeaseWith(record);
    EXPECT_FALSE(ReadHalts(lease).ok());
    EXPECT_FALSE(AddHalt(lease, {"s", "1"}, 2));
    EXPECT_TRUE(ClearHalts(lease));
    EXPECT_TRUE(ReadHalts(lease).ok());
  }
}

}  // namespace
}  // namespace hotconf::halt
