// The work of one debugger request after its access review: evaluate a placement that uses both
// filters and every prioritizer, and write the reply.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <memory>
#include <random>
#include <string>

#include "agent/roles/debugger/placement/evaluate.h"

namespace hotconf::placement {
namespace {

constexpr std::string_view kPlacement = R"(
metadata: {name: app-0, namespace: shop}
spec:
  numberOfClusters: 50
  predicates:
    - requiredClusterSelector:
        labelSelector: {matchExpressions: [{key: label-0, operator: NotIn, values: [v0, v1]}]}
        claimSelector: {matchExpressions: [{key: claim-0, operator: NotIn, values: [v0]}]}
    - requiredClusterSelector: {labelSelector: {matchLabels: {label-1: v0}}}
  tolerations: [{key: taint-0, operator: Exists, tolerationSeconds: 600}]
  prioritizerPolicy:
    configurations:
      - {scoreCoordinate: {builtIn: ResourceAllocatableCPU}, weight: 2}
      - {scoreCoordinate: {builtIn: ResourceAllocatableMemory}}
      - {scoreCoordinate: {type: AddOn, addOn: {resourceName: usage, scoreName: cpu}}, weight: 3}
)";

template <typename T>
void Put(Hub::List<T>& list, T object) {
  list.push_back(std::make_shared<const T>(std::move(object)));
}

std::string ClusterName(size_t index) { return fmt::format("managed-cluster-{:05}", index); }

Cluster RandomCluster(size_t index, WallTime now, std::mt19937& random) {
  Cluster cluster{.name = ClusterName(index),
                  .cpu = static_cast<double>(random() % 512),
                  .memory = static_cast<double>(random() % 2048) * 0x1p30};
  Labels labels;
  Labels claims;
  for (int i = 0; i < 10; ++i) {
    labels[fmt::format("label-{}", i)] = fmt::format("v{}", random() % 10);
    claims[fmt::format("claim-{}", i)] = fmt::format("v{}", random() % 10);
  }
  cluster.labels = PackedLabels(labels);
  cluster.claims = PackedLabels(claims);
  if (random() % 5 == 0) {
    cluster.taints.push_back({fmt::format("taint-{}", random() % 2), "", "NoSelect", now});
  }
  return cluster;
}

// Each cluster has an add-on score, and is in five decisions on average.
Hub MakeHub(size_t clusters, WallTime now) {
  std::mt19937 random(1);
  Hub hub;
  Put(hub.sets, {.name = "all", .members = Selector()});
  Put(hub.bindings, {.name = "all", .ns = "shop"});
  for (size_t i = 0; i < clusters; ++i) {
    Put(hub.clusters, RandomCluster(i, now, random));
    const auto score = static_cast<int64_t>(random() % 201) - 100;
    Put(hub.scores, {.name = "usage", .ns = ClusterName(i), .scores = {{"cpu", score}}});
  }
  for (size_t i = 0; i < clusters / 10; ++i) {
    Decision decision{.ns = "shop", .placement = fmt::format("app-{}", i)};
    for (int j = 0; j < 50; ++j) decision.clusters.push_back(ClusterName(random() % clusters));
    Put(hub.decisions, std::move(decision));
  }
  return hub;
}

void ExplainPlacement(benchmark::State& state) {
  const WallTime now = WallNow();
  const Hub hub = MakeHub(static_cast<size_t>(state.range(0)), now);
  Errors errors;
  const Placement placement = Placement::Read(Reader(*ParseDocument(kPlacement), errors));
  size_t reply_bytes = 0;
  while (state.KeepRunning()) {
    const Result<Explanation> explanation = Evaluate(placement, hub, now);
    if (!errors.empty() || !explanation.ok() || explanation->selected != 50) {
      state.SkipWithError("the placement did not select its 50 clusters");
      return;
    }
    reply_bytes = ToReply(placement, *explanation).size();
  }
  state.counters["reply_bytes"] = static_cast<double>(reply_bytes);
}

BENCHMARK(ExplainPlacement)->Arg(500)->Arg(5000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace hotconf::placement
