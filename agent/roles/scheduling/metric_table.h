// Node metrics as last fetched. Immutable once shared, so any thread may read them.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/core/time.h"
#include "base/document/quantity.h"

namespace hotconf::telemetry {

struct Sample {
  Quantity value;
  WallTime time;  // When it was measured, and no later than when it was fetched.
};

// Lets a map of strings be searched with a string_view.
struct NameHash : std::hash<std::string_view> {
  using is_transparent = void;
};

// One metric, by node name.
using Series = std::unordered_map<std::string, Sample, NameHash, std::equal_to<>>;

struct MetricTable {
  // By metric name. One that has never been fetched is absent.
  std::map<std::string, std::shared_ptr<const Series>> series;
  // Metrics that were wanted for `max_age` and never came. Any other absent one may be on its way.
  std::set<std::string> overdue;
  // An older sample counts as missing.
  Duration max_age = std::chrono::minutes(2);

  // Null if the metric has never been fetched.
  const Series* Find(const std::string& metric) const {
    const auto found = series.find(metric);
    return found == series.end() ? nullptr : found->second.get();
  }
};

}  // namespace hotconf::telemetry
