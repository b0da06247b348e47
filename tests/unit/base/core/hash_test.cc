#include "base/core/hash.h"

#include <gtest/gtest.h>

namespace hotconf {
namespace {

// Saved records hold these, so they must never change. The figures are those of `openssl dgst`.
TEST(HmacSha256, OwesNothingToAnEarlierCall) {
  EXPECT_EQ(HmacSha256("key", "text"),
            "6afa9046a9579cad143a384c1b564b9a250d27d6f6a63f9f20bf3a7594c9e2c6");
  EXPECT_EQ(HmacSha256({}, {}), "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad");
}

}  // namespace
}  // namespace hotconf
