#include "agent/roles/debugger/placement/outcome.h"

#include <algorithm>
#include <map>

#include "base/core/json.h"

namespace hotconf::placement {
namespace {

Json SideToJson(const Outcome& outcome) {
  Json side = {{"verdict", outcome.verdict}};
  if (outcome.score) side["score"] = *outcome.score;
  if (!outcome.reason.empty()) side["reason"] = outcome.reason;
  return side;
}

}  // namespace

std::vector<Outcome> Outcomes(const Explanation& explanation) {
  std::vector<Outcome> outcomes;
  for (const RankedCluster& ranked : explanation.ranking) {
    outcomes.push_back({.cluster = explanation.NameOf(ranked),
                        .verdict = outcomes.size() < explanation.selected ? "selected" : "spare",
                        .score = ranked.total});
  }
  if (explanation.misconfigured) {
    const auto& filters = explanation.filters;
    for (const auto& name : filters.empty() ? explanation.candidates : filters.back().passed) {
      outcomes.push_back({.cluster = name, .verdict = "undecided"});
    }
  }
  for (const Rejection& rejection : explanation.rejections) {
    outcomes.push_back(
        {.cluster = rejection.cluster, .verdict = "rejected", .reason = rejection.reason});
  }
  std::sort(outcomes.begin() + std::ssize(explanation.ranking), outcomes.end(),
            [](const Outcome& a, const Outcome& b) { return a.cluster < b.cluster; });
  return outcomes;
}

std::vector<Change> Changes(const Explanation& before, const Explanation& after) {
  std::map<std::string, Change> by_name;
  const auto entry = [&by_name](const std::string& name) -> Change& {
    // One side can lack a cluster only if the two placements are in different namespaces.
    const Outcome unbound{name, "rejected", std::nullopt, "it is in no bound set"};
    return by_name.try_emplace(name, Change{unbound, unbound}).first->second;
  };
  for (const Outcome& outcome : Outcomes(before)) entry(outcome.cluster).before = outcome;
  for (const Outcome& outcome : Outcomes(after)) entry(outcome.cluster).after = outcome;

  std::vector<Change> changes;
  for (const auto& [name, change] : by_name) {
    if (change.before.verdict != change.after.verdict ||
        change.before.score != change.after.score) {
      changes.push_back(change);
    }
  }
  return changes;
}

Json ToJson(const std::vector<Change>& changes) {
  Json list = Json::array();
  for (const Change& change : changes) {
    list.push_back({{"clusterName", change.after.cluster},
                    {"before", SideToJson(change.before)},
                    {"after", SideToJson(change.after)}});
  }
  return list;
}

}  // namespace hotconf::placement
