#include "agent/roles/scheduling/strategy_check.h"

namespace hotconf::scheduling {

StrategyCheck::StrategyCheck(const Strategy& strategy, const telemetry::MetricTable& metrics,
                             WallTime now)
    : strategy_(&strategy), oldest_(now - metrics.max_age) {
  for (const Rule& rule : strategy.rules) series_.push_back(metrics.Find(rule.metric));
}

const Quantity* StrategyCheck::ValueOf(size_t rule, std::string_view node) const {
  const telemetry::Series* series = series_[rule];
  if (series == nullptr) return nullptr;
  const auto sample = series->find(node);
  return sample == series->end() || sample->second.time < oldest_ ? nullptr : &sample->second.value;
}

std::vector<size_t> StrategyCheck::Violations(std::string_view node) const {
  std::vector<size_t> fired;
  for (size_t rule = 0; rule < series_.size(); ++rule) {
    const Quantity* value = ValueOf(rule, node);
    if (value != nullptr && strategy_->rules[rule].FiresAt(*value)) {
      fired.push_back(rule);
    } else if (strategy_->all_of) {
      return {};
    }
  }
  return fired;
}

}  // namespace hotconf::scheduling
