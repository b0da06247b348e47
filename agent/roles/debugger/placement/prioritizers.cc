// The order of the floating-point operations here is that of Open Cluster Management. Results are
// truncated, so an equivalent formula would differ from it by a point now and then.
#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <memory_resource>
#include <tuple>
#include <unordered_map>

#include "agent/roles/debugger/placement/stages.h"

namespace hotconf::placement {
namespace {

using Scores = std::vector<std::optional<int64_t>>;
using ByCluster = std::pmr::unordered_map<std::string_view, int64_t>;

constexpr int64_t kTopScore = 100;

int64_t ValueFor(const ByCluster& values, const Cluster& cluster) {
  const auto found = values.find(cluster.name);
  return found == values.end() ? 0 : found->second;
}

template <typename Score>
Scores ScoreEach(const Clusters& clusters, Score score) {
  Scores scores(clusters.size());
  std::ranges::transform(clusters, scores.begin(), [&](const Cluster* one) { return score(*one); });
  return scores;
}

Scores ScoreSteady(const Question& question, const Clusters& clusters) {
  return ScoreEach(clusters, [&question](const Cluster& cluster) {
    return question.decided.contains(cluster.name) ? kTopScore : 0;
  });
}

Scores ScoreBalance(const Question& question, const Clusters& clusters) {
  std::pmr::monotonic_buffer_resource arena;
  ByCluster counts(question.hub.clusters.size(), &arena);
  int64_t most = 0;
  for (const auto& decision : question.hub.decisions) {
    if (question.IsOwn(*decision)) continue;
    for (const std::string& name : decision->clusters) most = std::max(most, ++counts[name]);
  }
  return ScoreEach(clusters, [&](const Cluster& cluster) {
    const int64_t count = ValueFor(counts, cluster);
    if (count == 0) return kTopScore;
    const double usage = static_cast<double>(count) / static_cast<double>(most);
    return 2 * static_cast<int64_t>(100.0 * (0.5 - usage));
  });
}

Scores ScoreResource(std::optional<double> Cluster::*resource, const Clusters& clusters) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (const Cluster* cluster : clusters) {
    low = std::min(low, (cluster->*resource).value_or(low));
    high = std::max(high, (cluster->*resource).value_or(high));
  }
  return ScoreEach(clusters, [=](const Cluster& cluster) -> std::optional<int64_t> {
    const std::optional<double>& amount = cluster.*resource;
    if (!amount) return std::nullopt;
    if (low == high) return kTopScore;
    return static_cast<int64_t>(((*amount - low) / (high - low) - 0.5) * 2.0 * 100.0);
  });
}

Scores ScoreAddOn(const Question& question, const PrioritizerConfig::AddOn& add_on,
                  const Clusters& clusters) {
  std::pmr::monotonic_buffer_resource arena;
  ByCluster values(question.hub.clusters.size(), &arena);
  for (const auto& object : question.hub.scores) {
    if (object->name != add_on.resource) continue;
    if (object->valid_until && question.now > *object->valid_until) continue;
    const auto score = object->scores.find(add_on.score);
    if (score != object->scores.end()) values[object->ns] = score->second;
  }
  return ScoreEach(clusters, [&](const Cluster& cluster) { return ValueFor(values, cluster); });
}

Result<Scores> ScoreBuiltIn(const Question& question, const std::string& name,
                            const Clusters& clusters) {
  if (name == "Balance") return ScoreBalance(question, clusters);
  if (name == "Steady") return ScoreSteady(question, clusters);
  if (name == "ResourceAllocatableCPU") return ScoreResource(&Cluster::cpu, clusters);
  if (name == "ResourceAllocatableMemory") return ScoreResource(&Cluster::memory, clusters);
  return Error{"incorrect builtin prioritizer: " + name};
}

using Weights = std::map<std::string, int64_t>;

Result<Weights> BuiltInWeights(const Placement& placement) {
  Weights weights;
  if (placement.mode.empty() || placement.mode == "Additive") {
    weights = {{"Balance", 1}, {"Steady", 1}};
  } else if (placement.mode != "Exact") {
    return Error{"incorrect prioritizer policy mode: " + placement.mode};
  }
  for (const PrioritizerConfig& config : placement.prioritizers) {
    if (!config.has_coordinate) return Error{"scoreCoordinate field is required"};
    if (config.built_in) weights[*config.built_in] = config.weight;
  }
  return weights;
}

}  // namespace

Result<std::vector<PrioritizerResult>> Prioritize(const Question& question,
                                                  const Clusters& clusters) {
  const Result<Weights> weights = BuiltInWeights(question.placement);
  if (!weights.ok()) return weights.error();

  std::vector<PrioritizerResult> results;
  for (const auto& [name, weight] : *weights) {
    if (weight == 0) continue;
    Result<Scores> scores = ScoreBuiltIn(question, name, clusters);
    if (!scores.ok()) return scores.error();
    results.push_back({name, weight, *std::move(scores)});
  }
  for (const PrioritizerConfig& config : question.placement.prioritizers) {
    if (config.built_in || config.weight == 0) continue;
    if (!config.add_on) return Error{"addOn should not be empty"};
    results.push_back({fmt::format("AddOn/{}/{}", config.add_on->resource, config.add_on->score),
                       config.weight, ScoreAddOn(question, *config.add_on, clusters)});
  }
  std::ranges::sort(results, {}, [](const auto& one) { return std::tie(one.name, one.weight); });
  return results;
}

}  // namespace hotconf::placement
