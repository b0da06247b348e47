#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hotconf {

// What one scrape collects. Nothing is registered beforehand: each part keeps its own numbers and
// reports them when asked, so a series goes when its subject does. Label values must be bounded.
class Metrics {
 public:
  using Labels = std::vector<std::pair<std::string, std::string>>;
  struct Bucket {
    double upper_bound;  // The last is infinity.
    uint64_t cumulative_count;
  };

  virtual ~Metrics() = default;
  virtual void Gauge(std::string_view name, std::string_view help, double value,
                     const Labels& labels) = 0;
  virtual void Counter(std::string_view name, std::string_view help, double value,
                       const Labels& labels) = 0;
  virtual void Histogram(std::string_view name, std::string_view help,
                         const std::vector<Bucket>& buckets, double sum, const Labels& labels) = 0;
};

}  // namespace hotconf
