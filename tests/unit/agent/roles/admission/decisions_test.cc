#include "agent/roles/admission/decisions.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

namespace hotconf::admission {
namespace {

class CountersAboveZero final : public Metrics {
 public:
  void Counter(std::string_view /*name*/, std::string_view /*help*/, double value,
               const Labels& labels) override {
    if (value > 0) series.push_back(labels[0].second + " " + labels[1].second);
  }
  void Gauge(std::string_view, std::string_view, double, const Labels&) override {}
  void Histogram(std::string_view, std::string_view, const std::vector<Bucket>&, double,
                 const Labels&) override {}

  std::vector<std::string> series;
};

TEST(Decisions, AreCountedAndOnlyDenialsAreLogged) {
  std::vector<std::string> lines;
  Log log([&lines](LogLevel /*level*/, std::string_view line) { lines.emplace_back(line); });
  Decisions decisions(log.Get("admission"));
  decisions.Record(Webhook::kMutate, {}, {.patch = "[]"});
  decisions.Record(Webhook::kValidate, {}, {});
  decisions.Record(Webhook::kConfigMaps, {}, {.denial = Denial{.message = "unwise"}});

  CountersAboveZero metrics;
  decisions.Measure(metrics);
  EXPECT_THAT(metrics.series,
              testing::ElementsAre("mutate patched", "validate allowed", "configmaps denied"));
  EXPECT_THAT(lines, testing::ElementsAre(testing::HasSubstr("unwise")));
}

}  // namespace
}  // namespace hotconf::admission
