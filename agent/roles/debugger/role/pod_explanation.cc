#include "agent/roles/debugger/role/pod_explanation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "base/core/json.h"

namespace hotconf::debugger {
namespace {

NodeVerdict VerdictOn(scheduling::NodeExplanation node) {
  NodeVerdict verdict{
      .name = std::string(node.name), .score = node.score, .readings = std::move(node.readings)};
  if (const auto* refusal = scheduling::Refusal(node.objections)) verdict.refusal = refusal->reason;
  for (const scheduling::Objection& objection : node.objections) {
    verdict.objections.push_back({objection.policy != nullptr ? objection.policy->Title() : "",
                                  std::string(objection.reason), objection.audit()});
  }
  return verdict;
}

void WarnOfMissingMetrics(const scheduling::TelemetryPolicy& policy,
                          const telemetry::MetricTable& metrics,
                          const std::vector<NodeVerdict>& nodes, Errors& warnings) {
  for (const std::string& metric : policy.MetricNames()) {
    const auto* const series = metrics.Find(metric);
    const auto measured = [series](const NodeVerdict& node) { return series->contains(node.name); };
    if (series != nullptr && (nodes.empty() || std::ranges::any_of(nodes, measured))) continue;
    const bool misnamed = series != nullptr && !series->empty();
    warnings.push_back(
        {fmt::format("no node has a value for {}, so its rules do nothing{}", metric,
                     misnamed ? "; none of the names that it has values for is a Node's" : "")});
  }
}

Json PolicyToJson(const scheduling::Policy& policy) {
  Json json = {
      {"kind", policy.kind}, {"name", policy.name}, {"mode", policy.audit ? "audit" : "enforce"}};
  if (!policy.ns.empty()) json["namespace"] = policy.ns;
  return json;
}

Json ReadingToJson(const scheduling::Reading& reading) {
  if (!reading.sample) return nullptr;
  return {{"value", reading.sample->value.ToString()},
          {"ageSeconds", std::round(Seconds(reading.age) * 1000) / 1000},
          {"expired", reading.expired}};
}

Json OutcomeToJson(const NodeVerdict& node) {
  Json json = {{"passes", node.passes()}};
  if (!node.passes()) json["reason"] = node.refusal;
  if (node.score.total) json["score"] = *node.score.total;
  return json;
}

Json NodeToJson(const NodeVerdict& node, int64_t all_weight) {
  Json json = OutcomeToJson(node);
  json["name"] = node.name;
  for (const NodeVerdict::Objection& objection : node.objections) {
    Json& item = json["objections"].emplace_back();
    if (!objection.policy.empty()) item["policy"] = objection.policy;
    item["reason"] = objection.reason;
    item["audit"] = objection.audit;
  }
  if (node.score.preference) {
    json["scoreParts"] = {{"preference", *node.score.preference},
                          {"matchedWeight", node.score.matched_weight},
                          {"allWeight", all_weight}};
  }
  if (node.score.telemetry) json["scoreParts"]["telemetry"] = *node.score.telemetry;
  for (const auto& reading : node.readings) {
    json["metrics"][reading.metric] = ReadingToJson(reading);
  }
  return json;
}

}  // namespace

PodExplanation ExplainPod(const scheduling::Pod& pod, const scheduling::Policies& policies,
                          const scheduling::ClusterView& cluster, WallTime now) {
  const scheduling::Evaluation evaluation(pod, policies, cluster, now);
  PodExplanation explanation{.pod = pod, .all_weight = evaluation.all_weight()};
  for (const scheduling::Policy* policy : evaluation.node_policies()) {
    explanation.policies.push_back(*policy);
  }
  if (const scheduling::TelemetryPolicy* policy = evaluation.telemetry_policy()) {
    explanation.policies.push_back(static_cast<const scheduling::Policy&>(*policy));
  }
  for (scheduling::NodeExplanation& node : evaluation.Explain(cluster.nodes->Candidates())) {
    explanation.nodes.push_back(VerdictOn(std::move(node)));
  }
  if (const scheduling::TelemetryPolicy* policy = evaluation.telemetry_policy()) {
    WarnOfMissingMetrics(*policy, *cluster.metrics, explanation.nodes, explanation.warnings);
  }
  std::ranges::sort(explanation.nodes, {}, [](const NodeVerdict& node) {
    return std::tuple(!node.passes(), -node.score.total.value_or(-1), std::string_view(node.name));
  });
  return explanation;
}

size_t MostBytesPerNode(const scheduling::Pod& pod, const scheduling::Policies& policies) {
  constexpr size_t kPerItem = 100;  // The JSON around it.
  const scheduling::ClusterView nothing;
  const scheduling::Evaluation evaluation(pod, policies, nothing, {});
  size_t bytes = 0;
  const auto count = [&bytes](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) bytes += kPerItem + text.size();
  };
  for (const scheduling::NodePolicy* policy : evaluation.node_policies()) {
    count(policy->reasons);
    // These say nothing, but take as long as if they did.
    for (const auto& preference : policy->prefer) {
      bytes += preference.node_selector.ToString().size();
    }
  }
  if (const scheduling::TelemetryPolicy* policy = evaluation.telemetry_policy()) {
    count(policy->reasons);
    count(policy->MetricNames());
  }
  return bytes;
}

std::vector<NodeChange> Changes(const PodExplanation& before, const PodExplanation& after) {
  std::map<std::string_view, NodeChange> by_name;
  for (const NodeVerdict& node : before.nodes) by_name[node.name].before = &node;
  for (const NodeVerdict& node : after.nodes) by_name[node.name].after = &node;
  std::vector<NodeChange> changes;
  for (const auto& [name, change] : by_name) {
    // To the scheduler, no score is a score of 0.
    if (change.before->passes() != change.after->passes() ||
        change.before->score.total.value_or(0) != change.after->score.total.value_or(0)) {
      changes.push_back(change);
    }
  }
  return changes;
}

Json ToReply(const PodExplanation& explanation) {
  const scheduling::Pod& pod = explanation.pod;
  Json reply = {{"pod", {{"name", pod.name}, {"namespace", pod.ns}, {"labels", pod.labels}}},
                {"note", kPodNote},
                {"policies", Json::array()},
                {"nodes", Json::array()}};
  for (const auto& policy : explanation.policies) reply["policies"].push_back(PolicyToJson(policy));
  for (const NodeVerdict& node : explanation.nodes) {
    reply["nodes"].push_back(NodeToJson(node, explanation.all_weight));
  }
  for (const Error& warning : explanation.warnings) reply["warnings"].push_back(warning.ToString());
  return reply;
}

Json ToJson(const std::vector<NodeChange>& changes) {
  Json list = Json::array();
  for (const NodeChange& change : changes) {
    list.push_back({{"name", change.after->name},
                    {"before", OutcomeToJson(*change.before)},
                    {"after", OutcomeToJson(*change.after)}});
  }
  return list;
}

}  // namespace hotconf::debugger
