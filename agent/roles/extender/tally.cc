#include "agent/roles/extender/tally.h"

#include "base/core/json.h"

namespace hotconf::extender {

void Tally::Track(std::span<const scheduling::Policy* const> policies) {
  std::map<std::string, Row> tracked;
  const std::lock_guard lock(mutex_);
  for (const scheduling::Policy* policy : policies) {
    Row& row = tracked[policy->Title()] = rows_[policy->Title()];
    row.policy = *policy;
  }
  rows_ = std::move(tracked);
}

void Tally::Add(const scheduling::Pod& pod, const Verdicts& verdicts) {
  for (const Verdicts::Count& count : verdicts.counts) {
    const scheduling::Objection& objection = count.first;
    if (objection.audit()) {
      logger_.Info("audit: would refuse nodes", {{"policy", objection.policy->Title()},
                                                 {"pod", pod.Id()},
                                                 {"nodes", count.nodes},
                                                 {"offered", verdicts.refusals.size()},
                                                 {"firstNode", count.first_node},
                                                 {"reason", objection.reason}});
    }
    const std::lock_guard lock(mutex_);
    if (objection.policy == nullptr) {
      (objection.resolvable ? unknown_node_ : unknown_policy_) += count.nodes;
      continue;
    }
    // A request can see a new policy before Track() does.
    Row& row = rows_.try_emplace(objection.policy->Title(), Row{*objection.policy}).first->second;
    (objection.audit() ? row.audited : row.refused) += count.nodes;
  }
}

void Tally::Describe(Json& status) const {
  const std::lock_guard lock(mutex_);
  Json& policies = status["policies"] = Json::array();
  for (const auto& [title, row] : rows_) {
    policies.push_back({{"kind", row.policy.kind},
                        {"name", row.policy.Id()},
                        {"mode", row.policy.audit ? "audit" : "enforce"},
                        {"refusedNodes", row.refused},
                        {"auditedNodes", row.audited}});
  }
  status["refusedWithoutPolicy"] = {{"unknownNode", unknown_node_},
                                    {"unknownPolicy", unknown_policy_}};
}

void Tally::Measure(Metrics& metrics) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [title, row] : rows_) {
    const Metrics::Labels labels = {{"kind", std::string(row.policy.kind)},
                                    {"policy", row.policy.Id()}};
    metrics.Counter("hotconf_extender_refused_nodes_total", "Nodes that a policy refused to a pod.",
                    static_cast<double>(row.refused), labels);
    metrics.Counter("hotconf_extender_audited_nodes_total",
                    "Nodes that a policy in audit mode would have refused to a pod.",
                    static_cast<double>(row.audited), labels);
  }
  for (const auto& [cause, nodes] :
       {std::pair("unknownNode", unknown_node_), std::pair("unknownPolicy", unknown_policy_)}) {
    metrics.Counter("hotconf_extender_refused_without_policy_total",
                    "Nodes refused because the node, or the pod's TASPolicy, is not known.",
                    static_cast<double>(nodes), {{"cause", cause}});
  }
}

}  // namespace hotconf::extender
