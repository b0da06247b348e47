#include "base/core/time.h"

#include <gtest/gtest.h>

namespace hotconf {
namespace {

TEST(Time, ReadsRfc3339AndWritesUtc) {
  EXPECT_EQ(FormatTime(ParseTime("2026-03-01T14:00:00.1234567+02:00").value(), 6),
            "2026-03-01T12:00:00.123456Z");
  EXPECT_EQ(FormatTime(ParseTime("2026-03-01T12:00:00Z").value(), 0), "2026-03-01T12:00:00Z");
  EXPECT_LT(ParseTime("0001-01-01T00:00:00Z").value(), WallTime());
  for (const std::string_view bad :
       {"", "2026-03-01", "2026-03-01T12:00:00", "2026-03-01T12:00:00Zx"}) {
    EXPECT_EQ(ParseTime(bad), std::nullopt) << bad;
  }
}

}  // namespace
}  // namespace hotconf
