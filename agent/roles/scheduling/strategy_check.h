#pragma once

#include <string_view>
#include <vector>

#include "agent/roles/scheduling/metric_table.h"
#include "agent/roles/scheduling/policy.h"
#include "base/core/time.h"

namespace hotconf::scheduling {

// One strategy of a TASPolicy against the metrics of one moment. Both must outlive it. Any thread.
class StrategyCheck {
 public:
  // Without rules.
  StrategyCheck() = default;
  StrategyCheck(const Strategy& strategy, const telemetry::MetricTable& metrics, WallTime now);

  // What `node` has for the metric of rule number `rule`. Null if nothing, or if it has expired.
  const Quantity* ValueOf(size_t rule, std::string_view node) const;
  // The numbers of the rules that fire for `node` if it violates the strategy, and otherwise none.
  std::vector<size_t> Violations(std::string_view node) const;

 private:
  const Strategy* strategy_ = nullptr;
  std::vector<const telemetry::Series*> series_;  // For each rule; null if never fetched.
  WallTime oldest_;
};

}  // namespace hotconf::scheduling
