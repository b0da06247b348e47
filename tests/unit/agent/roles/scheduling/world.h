#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "agent/roles/scheduling/evaluation.h"

namespace hotconf::scheduling {

// A TASPolicy document.
inline std::string TasPolicy(const std::string& strategies,
                             const std::string& metadata = "name: cool") {
  return "---\n{apiVersion: telemetry.intel.com/v1alpha1, kind: TASPolicy, metadata: {" + metadata +
         "}, spec: {strategies: {" + strategies + "}}}\n";
}

// A NodePolicy document.
inline std::string LabelPolicy(const std::string& name, const std::string& spec) {
  return "---\n{apiVersion: hotconf/v1, kind: NodePolicy, metadata: {name: " + name + "}, spec: {" +
         spec + "}}\n";
}

// Policies, Nodes and metrics, for a test to set up.
struct World {
  explicit World(std::string_view yaml) {
    Findings findings;
    policies = CompilePolicies(yaml, {}, findings);
    EXPECT_EQ(ToString(findings.errors), "");
    cluster.node_sync = cluster.resource_sync = ClusterView::Sync::kSynced;
  }

  void AddNode(std::string_view name, const Labels& labels = {}, std::string_view record = "") {
    NodeIndex::Nodes nodes = cluster.nodes->all();
    nodes.push_back(std::make_shared<const KnownNode>(name, labels, record));
    cluster.nodes = std::make_shared<const NodeIndex>(std::move(nodes));
  }

  // `values` are quantities by node.
  void SetMetric(const std::string& name, const std::map<std::string, std::string>& values) {
    telemetry::Series series;
    for (const auto& [node, value] : values) series[node] = {*Quantity::Parse(value), now};
    telemetry::MetricTable table = *cluster.metrics;
    table.series[name] = std::make_shared<const telemetry::Series>(std::move(series));
    cluster.metrics = std::make_shared<const telemetry::MetricTable>(std::move(table));
  }

  Evaluation Evaluate(const Pod& pod) const { return {pod, policies, cluster, now}; }

  Policies policies;
  ClusterView cluster;
  WallTime now = WallNow();
};

}  // namespace hotconf::scheduling
