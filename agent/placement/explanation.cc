#include "agent/placement/explanation.h"

#include <utility>

#include "agent/placement/placement.h"
#include "base/json.h"

namespace hotconf::placement {
namespace {

Json TopNames(const Explanation& explanation, size_t count) {
  Json names = Json::array();
  for (size_t i = 0; i < count; ++i) names.push_back(explanation.NameOf(explanation.ranking[i]));
  return names;
}

void AddFilters(const Explanation& explanation, Json& reply) {
  for (const FilterResult& filter : explanation.filters) {
    const bool ranked = &filter == &explanation.filters.back() && !explanation.misconfigured;
    Json& result = reply["filteredPipelineResults"].emplace_back();
    result["name"] = filter.name;
    result["filteredClusters"] =
        ranked ? TopNames(explanation, explanation.ranking.size()) : Json(filter.passed);
  }
  for (const Rejection& rejection : explanation.rejections) {
    Json& result = reply["rejectedClusters"].emplace_back();
    result["clusterName"] = rejection.cluster;
    result["stage"] = rejection.stage;
    result["reason"] = rejection.reason;
  }
}

Json ScoresByName(const std::vector<std::string>& names, const PrioritizerResult& prioritizer) {
  Json::object_t scores;
  for (size_t i = 0; i < names.size(); ++i) {
    if (const auto& score = prioritizer.scores[i]) {
      scores.emplace_hint(scores.end(), names[i], *score);
    }
  }
  return scores;
}

void AddScores(const Explanation& explanation, Json& reply) {
  for (const PrioritizerResult& prioritizer : explanation.prioritizers) {
    Json& result = reply["prioritizeResults"].emplace_back();
    result["name"] = prioritizer.name;
    result["weight"] = prioritizer.weight;
    result["scores"] = ScoresByName(explanation.filters.back().passed, prioritizer);
  }
  for (const RankedCluster& ranked : explanation.ranking) {
    Json& result = reply["aggregatedScores"].emplace_back();
    result["clusterName"] = explanation.NameOf(ranked);
    result["score"] = ranked.total;
  }
}

}  // namespace

Json ToReply(const Placement& placement, const Explanation& explanation) {
  Json reply;
  reply["placement"] = Json::parse(placement.echo);
  AddFilters(explanation, reply);
  AddScores(explanation, reply);
  if (explanation.selected > 0) {
    reply["selectedClusters"] = TopNames(explanation, explanation.selected);
  }
  if (explanation.unscheduled > 0) reply["unscheduled"] = explanation.unscheduled;
  if (explanation.misconfigured) reply["error"] = explanation.misconfigured->message;
  for (const Error& warning : explanation.warnings) {
    reply["warnings"].push_back(Error{.message = warning.message, .key = warning.key}.ToString());
  }
  return reply;
}

}  // namespace hotconf::placement
