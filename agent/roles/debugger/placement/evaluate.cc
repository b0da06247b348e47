#include "agent/roles/debugger/placement/evaluate.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "agent/roles/debugger/placement/stages.h"

namespace hotconf::placement {
namespace {

std::vector<std::string> NamesOf(const Clusters& clusters) {
  std::vector<std::string> names;
  names.reserve(clusters.size());
  for (const Cluster* cluster : clusters) names.push_back(cluster->name);
  return names;
}

std::vector<RankedCluster> Rank(size_t count, const std::vector<PrioritizerResult>& prioritizers) {
  std::vector<RankedCluster> ranking(count);
  for (size_t i = 0; i < count; ++i) {
    ranking[i].index = i;
    for (const PrioritizerResult& prioritizer : prioritizers) {
      ranking[i].total += prioritizer.weight * prioritizer.scores[i].value_or(0);
    }
  }
  std::ranges::stable_sort(ranking, std::greater(), &RankedCluster::total);
  return ranking;
}

// Each stage has added its own in order.
void MergeRuns(std::vector<Rejection>& rejections) {
  for (auto run = rejections.begin(); run != rejections.end();) {
    const auto end = std::ranges::is_sorted_until(run, rejections.end(), {}, &Rejection::cluster);
    std::ranges::inplace_merge(rejections.begin(), std::exchange(run, end), end, {},
                               &Rejection::cluster);
  }
}

// Fills in the explanation up to the first stage that the placement misconfigures.
Result<void> Schedule(const Question& question, const Clusters& candidates,
                      Explanation& explanation) {
  const Result<Clusters> matching = FilterByPredicates(question, candidates, explanation);
  if (!matching.ok()) return matching.error();
  explanation.filters.push_back({"Predicate", NamesOf(*matching)});

  const Result<Clusters> feasible = FilterByTaints(question, *matching, explanation);
  if (!feasible.ok()) return feasible.error();
  explanation.filters.push_back({"Predicate,TaintToleration", NamesOf(*feasible)});

  Result<std::vector<PrioritizerResult>> prioritizers = Prioritize(question, *feasible);
  if (!prioritizers.ok()) return prioritizers.error();
  explanation.prioritizers = *std::move(prioritizers);
  explanation.ranking = Rank(feasible->size(), explanation.prioritizers);

  const size_t wanted = question.placement.number_of_clusters.value_or(feasible->size());
  explanation.selected = std::min(wanted, feasible->size());
  explanation.unscheduled = wanted - explanation.selected;
  return {};
}

}  // namespace

Result<Explanation> Evaluate(const Placement& placement, const Hub& hub, WallTime now) {
  Question question{.placement = placement, .hub = hub, .now = now};
  for (const auto& decision : hub.decisions) {
    if (!question.IsOwn(*decision)) continue;
    question.decided.insert(decision->clusters.begin(), decision->clusters.end());
  }

  Explanation explanation{.warnings = placement.unknown_keys};
  const Result<Clusters> candidates = FindCandidates(question, explanation);
  if (!candidates.ok()) return candidates.error();
  explanation.candidates = NamesOf(*candidates);
  if (const Result<void> done = Schedule(question, *candidates, explanation); !done.ok()) {
    explanation.misconfigured = done.error();
  }
  MergeRuns(explanation.rejections);
  return explanation;
}

}  // namespace hotconf::placement
