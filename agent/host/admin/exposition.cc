#include "agent/host/admin/exposition.h"

#include <fmt/format.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

#include "base/core/text.h"

namespace hotconf::admin {
namespace {

// One value that is not UTF-8 fails the whole scrape, and so would two that became the same.
std::string LabelValue(const std::string& text) {
  if (IsUtf8(text)) return text;
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

class Scrape final : public Metrics {
 public:
  void Gauge(std::string_view name, std::string_view help, double value,
             const Labels& labels) override {
    Add(name, help, prometheus::MetricType::Gauge, labels).gauge.value = value;
  }
  void Counter(std::string_view name, std::string_view help, double value,
               const Labels& labels) override {
    Add(name, help, prometheus::MetricType::Counter, labels).counter.value = value;
  }
  void Histogram(std::string_view name, std::string_view help, const std::vector<Bucket>& buckets,
                 double sum, const Labels& labels) override {
    auto& histogram = Add(name, help, prometheus::MetricType::Histogram, labels).histogram;
    histogram.sample_sum = sum;
    for (const Bucket& bucket : buckets) {
      histogram.bucket.push_back({bucket.cumulative_count, bucket.upper_bound});
      histogram.sample_count = bucket.cumulative_count;
    }
  }

  std::string Text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  prometheus::ClientMetric& Add(std::string_view name, std::string_view help,
                                prometheus::MetricType type, const Labels& labels) {
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) {
      family = families_.insert(family, {std::string(name), std::string(help), type});
    }
    prometheus::ClientMetric& series = family->metric.emplace_back();
    for (const auto& [label, value] : labels) series.label.push_back({label, LabelValue(value)});
    return series;
  }

  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace

std::string Expose(const std::function<void(Metrics&)>& measure) {
  Scrape scrape;
  measure(scrape);
  return scrape.Text();
}

}  // namespace hotconf::admin
