#include "agent/roles/scheduling/misnamed_metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/core/text.h"

namespace hotconf::scheduling {
namespace {

std::optional<Error> WarnIfMisnamed(std::string_view metric, const telemetry::Series& series,
                                    const NodeIndex& nodes) {
  if (series.empty() || nodes.all().empty()) return std::nullopt;
  const auto name_of = [](const auto& entry) -> std::string_view { return entry.first; };
  const auto is_node = [&nodes](std::string_view name) { return nodes.Find(name).known; };
  if (std::ranges::any_of(series, is_node, name_of)) return std::nullopt;
  // The least name, so that the warning stays the same from one fetch to the next.
  const std::string& example = std::ranges::min_element(series, {}, name_of)->first;
  return Error{fmt::format(
      "metric {} has values only for names that are no Node's, such as {}, so its rules do "
      "nothing; correct its query, or extender.metrics.prometheus.nodeLabel",
      metric, Quote(example))};
}

}  // namespace

Errors MisnamedMetrics::Find(const ClusterView& cluster) {
  if (std::exchange(nodes_, cluster.nodes) != cluster.nodes) searched_.clear();
  const auto& all = cluster.metrics->series;
  std::erase_if(searched_, [&all](const auto& entry) { return !all.contains(entry.first); });
  Errors warnings;
  for (const auto& [metric, series] : all) {
    Searched& known = searched_[metric];
    if (known.series != series) known = {series, WarnIfMisnamed(metric, *series, *nodes_)};
    if (known.warning) warnings.push_back(*known.warning);
  }
  return warnings;
}

}  // namespace hotconf::scheduling
