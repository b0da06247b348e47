#include "agent/roles/admission/restriction.h"

#include <fmt/format.h>

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hotconf::admission {
namespace {

bool TakesDefaults(const PodReview& request) {
  return request.webhook == Webhook::kMutate && request.review.operation == Operation::kCreate;
}

bool TakesMemoryPressure(const PodReview& request) {
  if (request.webhook != Webhook::kMutate || request.pod.best_effort) return false;
  return TakesDefaults(request) || !AnyCovers(request.pod.tolerations, MemoryPressure());
}

// The pod's own tolerations, then those that it is offered, and which of them it ends up with.
struct Lineup {
  std::vector<const Toleration*> all;
  size_t own = 0;
  std::vector<bool> kept;
};

Lineup LineUp(const PodReview& request, std::span<const Toleration> defaults) {
  Lineup lineup{.own = request.pod.tolerations.size()};
  lineup.all.reserve(lineup.own + defaults.size() + 1);
  for (const Toleration& toleration : request.pod.tolerations) lineup.all.push_back(&toleration);
  for (const Toleration& toleration : defaults) lineup.all.push_back(&toleration);
  if (TakesMemoryPressure(request)) lineup.all.push_back(&MemoryPressure());
  return lineup;
}

// Edits the list item by item, so that members which we do not know stay as they are.
std::string PatchFor(const Lineup& lineup, const Pod& pod) {
  std::string patch;
  const auto begin_operation = [&patch]() -> std::string& {
    return patch += patch.empty() ? '[' : ',';
  };
  for (size_t i = lineup.own; i-- > 0;) {
    if (lineup.kept[i]) continue;
    begin_operation() += fmt::format(R"({{"op":"remove","path":"/spec/tolerations/{}"}})", i);
  }
  if (lineup.own == 0 && !lineup.all.empty()) {
    if (!pod.has_spec) begin_operation() += R"({"op":"add","path":"/spec","value":{}})";
    begin_operation() += R"({"op":"add","path":"/spec/tolerations","value":[]})";
  }
  for (size_t i = lineup.own; i < lineup.all.size(); ++i) {
    if (!lineup.kept[i]) continue;
    begin_operation() += R"({"op":"add","path":"/spec/tolerations/-","value":)";
    AppendJson(patch, *lineup.all[i]);
    patch += '}';
  }
  if (!patch.empty()) patch += ']';
  return patch;
}

Answer DenyUnreadable(const AnnotatedList& list) {
  return {.denial = Denial{.code = 500, .reason = "InternalError", .message = list.error}};
}

// The message is Kubernetes' own, which names no toleration, so a warning does.
Answer DenyUncovered(const Toleration& toleration, std::string_view scope) {
  std::string warning = fmt::format("the {} whitelist does not cover the toleration ", scope);
  AppendJson(warning, toleration);
  return {
      .denial = Denial{.message = fmt::format("pod tolerations (possibly merged with namespace "
                                              "default tolerations) conflict with its {} whitelist",
                                              scope)},
      .warnings = {std::move(warning)}};
}

std::optional<Answer> CheckWhitelist(const Lineup& lineup, const ClusterLists& cluster,
                                     const NamespaceLists& ns) {
  if (lineup.all.empty()) return std::nullopt;
  if (ns.whitelist && !ns.whitelist->error.empty()) return DenyUnreadable(*ns.whitelist);
  const Tolerations& whitelist = ns.whitelist ? ns.whitelist->tolerations : cluster.whitelist;
  if (whitelist.empty()) return std::nullopt;
  for (size_t i = 0; i < lineup.all.size(); ++i) {
    if (lineup.kept[i] && !AnyCovers(whitelist, *lineup.all[i])) {
      return DenyUncovered(*lineup.all[i], ns.whitelist ? "namespace" : "cluster");
    }
  }
  return std::nullopt;
}

}  // namespace

bool PodReview::needs_namespace() const {
  return TakesDefaults(*this) || !pod.tolerations.empty() || TakesMemoryPressure(*this);
}

Answer Restrict(const PodReview& request, const ClusterLists& cluster, const NamespaceLists& ns,
                size_t most_tolerations) {
  std::span<const Toleration> defaults;
  if (TakesDefaults(request)) {
    if (ns.defaults && !ns.defaults->error.empty()) return DenyUnreadable(*ns.defaults);
    defaults = ns.defaults ? ns.defaults->tolerations : cluster.defaults;
  }
  Lineup lineup = LineUp(request, defaults);
  if (lineup.all.size() > most_tolerations) {
    return {.denial = Denial{.message = fmt::format(
                                 "the pod would have {} tolerations, more than the limit of {}; "
                                 "raise hotconf's admission.limits.tolerations",
                                 lineup.all.size(), most_tolerations)}};
  }
  // An update cannot remove a toleration, so only a new pod's are merged.
  const bool merges = TakesDefaults(request) && lineup.all.size() > lineup.own;
  lineup.kept = merges ? KeptByMerge(lineup.all) : std::vector<bool>(lineup.all.size(), true);

  if (std::optional<Answer> denied = CheckWhitelist(lineup, cluster, ns)) return *std::move(denied);
  return {.patch = PatchFor(lineup, request.pod)};
}

}  // namespace hotconf::admission
