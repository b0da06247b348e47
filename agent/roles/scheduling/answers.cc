#include "agent/roles/scheduling/answers.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/core/text.h"
#include "base/kube/json_view.h"

namespace hotconf::telemetry {
namespace {

Result<Series> DecodeVector(kube::JsonView results, std::string_view node_label, WallTime fetched) {
  Series series;
  for (const kube::JsonView& result : results.Items()) {
    const std::string_view node = result["metric"][node_label].Text();
    if (node.empty()) {
      return Error{fmt::format(
          "a result has no label {}; keep that label in the query, or set prometheus.nodeLabel",
          Quote(node_label))};
    }
    const std::vector<kube::JsonView> point = result["value"].Items();
    const Result<Quantity> value = Quantity::Parse(point.size() == 2 ? point[1].Text() : "");
    if (!value.ok()) continue;
    if (!series.emplace(node, Sample{*value, fetched}).second) {
      return Error{fmt::format("node {} has several results; combine them, as in max by ({}) (...)",
                               Quote(node), Printable(node_label))};
    }
  }
  return series;
}

}  // namespace

Result<Series> DecodePrometheusAnswer(const net::Response& answer, std::string_view node_label,
                                      WallTime fetched) {
  kube::JsonParser parser;
  const Result<kube::JsonView> root = parser.Parse(answer.body);
  if (root.ok() && (*root)["error"].present()) {
    return Error{"Prometheus refused the query: " + Quote((*root)["error"].Text())};
  }
  if (!answer.ok() || !root.ok()) {
    return Error{fmt::format("Prometheus answered with status {} and no result", answer.status),
                 ErrorCode::kUnavailable};
  }
  const kube::JsonView data = (*root)["data"];
  if (data["resultType"].Text() != "vector") {
    return Error{"the query must give an instant vector, with one result for each node"};
  }
  return DecodeVector(data["result"], node_label, fetched);
}

Result<Series> DecodeMetricValueList(std::string_view body, WallTime fetched) {
  kube::JsonParser parser;
  const Result<kube::JsonView> root = parser.Parse(body);
  if (!root.ok()) return root.error();
  Series series;
  for (const kube::JsonView& item : (*root)["items"].Items()) {
    const std::string_view node = item["describedObject"]["name"].Text();
    const kube::JsonView given = item["value"];  // Kubernetes also takes a bare number.
    const Result<Quantity> value =
        given.Text().empty() ? Quantity::Parse(given.ToJsonText()) : Quantity::Parse(given.Text());
    if (!value.ok()) {
      return Error{fmt::format("the value of node {} is {}", Quote(node), value.error().message)};
    }
    const WallTime measured = ParseTime(item["timestamp"].Text()).value_or(fetched);
    series.insert_or_assign(std::string(node),
                            Sample{*value, std::clamp(measured, WallTime(), fetched)});
  }
  return series;
}

Result<std::string> ChooseMetricsVersion(std::string_view body) {
  kube::JsonParser parser;
  const Result<kube::JsonView> group = parser.Parse(body);
  if (!group.ok()) return group.error();
  std::vector<kube::JsonView> offered = (*group)["versions"].Items();
  offered.insert(offered.begin(), (*group)["preferredVersion"]);
  for (const kube::JsonView& entry : offered) {
    const std::string_view version = entry["version"].Text();
    if (version == "v1beta2" || version == "v1beta1") return std::string(version);
  }
  return Error{"custom.metrics.k8s.io is served in neither v1beta2 nor v1beta1"};
}

}  // namespace hotconf::telemetry
