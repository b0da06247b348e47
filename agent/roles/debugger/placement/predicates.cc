#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "agent/roles/debugger/placement/stages.h"

namespace hotconf::placement {
namespace {

// A reason names no more predicates than this, so that its size does not follow the placement's.
constexpr size_t kPredicatesNamed = 5;

Error CelUnsupported() {
  return {.message =
              "celSelector is unsupported: hotconf does not evaluate CEL, so it cannot tell which "
              "clusters this placement selects",
          .key = "spec.predicates"};
}

Result<void> CheckPredicates(const std::vector<Predicate>& predicates) {
  for (const Predicate& predicate : predicates) {
    if (!predicate.labels.ok()) return predicate.labels.error();
    if (!predicate.claims.ok()) return predicate.claims.error();
    if (predicate.has_cel) return CelUnsupported();
  }
  return {};
}

bool Satisfies(const Cluster& cluster, const Predicate& predicate) {
  return predicate.labels->Matches(cluster.labels) && predicate.claims->Matches(cluster.claims);
}

// Requires that `selector` does not match.
std::string Shortfall(std::string_view what, const Selector& selector, const PackedLabels& labels) {
  const Requirement& unmet = *selector.FirstUnmet(labels);
  const std::optional<std::string_view> value = FindLabel(labels, unmet.key);
  return fmt::format("needs {} {} (has {})", what, unmet.ToString(),
                     value ? fmt::format("{}={}", unmet.key, *value) : "no " + unmet.key);
}

std::string WhyNone(const Cluster& cluster, const std::vector<Predicate>& predicates) {
  std::string reason;
  const size_t named = std::min(predicates.size(), kPredicatesNamed);
  for (size_t i = 0; i < named; ++i) {
    const Predicate& predicate = predicates[i];
    fmt::format_to(std::back_inserter(reason), "{}predicates[{}] {}", i == 0 ? "" : "; ", i,
                   predicate.labels->Matches(cluster.labels)
                       ? Shortfall("claim", *predicate.claims, cluster.claims)
                       : Shortfall("label", *predicate.labels, cluster.labels));
  }
  if (named < predicates.size()) reason += fmt::format("; and {} more", predicates.size() - named);
  return reason;
}

}  // namespace

Result<Clusters> FilterByPredicates(const Question& question, const Clusters& clusters,
                                    Explanation& explanation) {
  const std::vector<Predicate>& predicates = question.placement.predicates;
  if (clusters.empty() && std::ranges::any_of(predicates, &Predicate::has_cel)) {
    explanation.warnings.push_back(CelUnsupported());
  }
  if (clusters.empty() || predicates.empty()) return clusters;
  if (const Result<void> valid = CheckPredicates(predicates); !valid.ok()) return valid.error();

  Clusters passed;
  for (const Cluster* cluster : clusters) {
    if (std::ranges::any_of(predicates,
                            [&](const auto& one) { return Satisfies(*cluster, one); })) {
      passed.push_back(cluster);
    } else {
      explanation.rejections.push_back({cluster->name, "Predicate", WhyNone(*cluster, predicates)});
    }
  }
  return passed;
}

}  // namespace hotconf::placement
