#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/metrics.h"

namespace hotconf::test {

// Collects series by their name and label values, joined with spaces. Of a histogram, its count.
struct Scrape final : Metrics {
  void Gauge(std::string_view name, std::string_view /*help*/, double value,
             const Labels& labels) override {
    std::string key(name);
    for (const auto& [label, text] : labels) key += " " + text;
    series[key] = value;
  }
  void Counter(std::string_view name, std::string_view help, double value,
               const Labels& labels) override {
    Gauge(name, help, value, labels);
  }
  void Histogram(std::string_view name, std::string_view help, const std::vector<Bucket>& buckets,
                 double /*sum*/, const Labels& labels) override {
    Gauge(name, help, static_cast<double>(buckets.back().cumulative_count), labels);
  }

  std::map<std::string, double> series;
};

}  // namespace hotconf::test
