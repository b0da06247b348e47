#include "base/core/log.h"

#include <gmock/gmock.h>

#include "base/core/json.h"

namespace hotconf {
namespace {

TEST(Log, ALoggerTakesTheLevelOfItsNearestWholeName) {
  Log log;
  const Logger early = log.Get("shim.cache.node");
  log.SetLevels({{"", LogLevel::kError}, {"shim", LogLevel::kDebug}});
  EXPECT_TRUE(early.Enabled(LogLevel::kDebug));
  EXPECT_FALSE(log.Get("shimmer").Enabled(LogLevel::kWarn));
  log.SetLevels({});
  EXPECT_FALSE(early.Enabled(LogLevel::kDebug));
  EXPECT_TRUE(early.Enabled(LogLevel::kInfo));
}

TEST(Log, UsersTextCannotForgeALineOrAField) {
  std::string line;
  const Log::Sink keep = [&line](LogLevel, std::string_view written) { line = written; };
  Log(keep).Get("a").Warn("held", {{"key", "x\ny z=1"}, {"count", 2}, {"on", true}});
  EXPECT_THAT(line, testing::EndsWith(R"(warn  a: held key="x\ny z=1" count=2 on=true)"));

  Log(keep, LogFormat::kJson).Get("a").Info("held", {{"key", "\",\"x\":\"\n"}, {"count", 2}});
  const Json event = *ParseJson(line);
  EXPECT_EQ(event["key"], "\",\"x\":\"\n");
  EXPECT_EQ(event["count"], 2);
}

}  // namespace
}  // namespace hotconf
