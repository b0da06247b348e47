#include "agent/roles/scheduling/answers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/roles/scheduling/telemetry_options.h"
#include "base/document/document.h"

namespace hotconf::telemetry {
namespace {

using ::testing::HasSubstr;

WallTime Noon() { return *ParseTime("2026-03-01T12:00:00Z"); }

Result<Series> DecodeResults(const std::string& results) {
  const std::string body = R"({"data": {"resultType": "vector", "result": [)" + results + "]}}";
  return DecodePrometheusAnswer({.status = 200, .body = body}, "node", Noon());
}

TEST(PrometheusAnswer, KeepsFiniteValuesExactly) {
  const Result<Series> series = DecodeResults(R"(
      {"metric": {"node": "a"}, "value": [1, "85.001"]},
      {"metric": {"node": "b"}, "value": [1, "-1.5e+21"]},
      {"metric": {"node": "c"}, "value": [1, "NaN"]},
      {"metric": {"node": "d"}, "value": [1, "+Inf"]})");
  ASSERT_TRUE(series.ok());
  EXPECT_EQ(series->size(), 2);
  EXPECT_EQ(series->at("a").value.ToString(), "85001m");
  EXPECT_EQ(series->at("b").value.ToString(), "-1500E");
}

TEST(PrometheusAnswer, NamesWhatIsWrongWithTheQuery) {
  const std::string one = R"({"metric": {"node": "a"}, "value": [1, "1"]})";
  const std::pair<Result<Series>, std::string_view> cases[] = {
      {DecodeResults(one + "," + one), "max by (node)"},
      {DecodeResults(R"({"metric": {"instance": "a"}, "value": [1, "1"]})"), "nodeLabel"},
      {DecodePrometheusAnswer({200, {}, R"({"data": {"resultType": "matrix"}})"}, "node", Noon()),
       "instant vector"},
      {DecodePrometheusAnswer({400, {}, R"({"error": "parse error"})"}, "node", Noon()),
       "parse error"},
      {DecodePrometheusAnswer({502, {}, "<html>"}, "node", Noon()), "status 502"},
  };
  for (const auto& [result, message] : cases) {
    ASSERT_FALSE(result.ok()) << message;
    EXPECT_THAT(result.error().message, HasSubstr(message));
  }
}

TEST(MetricValueList, TakesTheLaterItemAndNoTimeFromTheFuture) {
  const Result<Series> series = DecodeMetricValueList(R"({"items": [
      {"describedObject": {"name": "a"}, "value": "1"},
      {"describedObject": {"name": "a"}, "value": "71500m", "timestamp": "2026-03-01T11:59:00Z"},
      {"describedObject": {"name": "b"}, "value": 2048, "timestamp": "2030-01-01T00:00:00Z"}]})",
                                                      Noon());
  ASSERT_TRUE(series.ok());
  EXPECT_EQ(series->at("a").value.ToString(), "71500m");
  EXPECT_EQ(series->at("a").time, Noon() - std::chrono::minutes(1));
  EXPECT_EQ(series->at("b").value, Quantity(2048));
  EXPECT_EQ(series->at("b").time, Noon());
  EXPECT_FALSE(DecodeMetricValueList(R"({"items": [{"value": "warm"}]})", Noon()).ok());
}

TEST(MetricsVersion, IsThePreferredOrElseTheFirstKnown) {
  const auto choose = [](const std::string& preferred) {
    return *ChooseMetricsVersion(
        R"({"versions": [{"version": "v2"}, {"version": "v1beta1"}, {"version": "v1beta2"}],
            "preferredVersion": {"version": ")" +
        preferred + R"("}})");
  };
  EXPECT_EQ(choose("v1beta2"), "v1beta2");
  EXPECT_EQ(choose("v2"), "v1beta1");
  EXPECT_FALSE(ChooseMetricsVersion(R"({"versions": [{"version": "v2"}]})").ok());
}

TEST(MetricsOptions, RefusesWhatCannotWork) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"interval: 0s", "interval"},
      {"{interval: 1m, maxAge: 30s}", "maxAge"},
      {"prometheus: {queries: {a: b}}", "prometheus.url"},
      {"prometheus: {url: 'http://127.0.0.1/?a', queries: {a: b}}", "prometheus.url"},
      {"prometheus: {url: 'http://127.0.0.1', queries: {a b: c}}", "prometheus.queries.a b"},
      {"prometheus: {url: 'http://127.0.0.1', queries: {a: }}", "prometheus.queries.a"},
  };
  for (const auto& [yaml, key] : cases) {
    const Node section = *ParseDocument(yaml);
    Errors errors;
    ReadOptions(Reader(section, errors), "/");
    ASSERT_EQ(errors.size(), 1) << yaml;
    EXPECT_EQ(errors[0].key, key);
  }
}

}  // namespace
}  // namespace hotconf::telemetry
