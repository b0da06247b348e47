#include "agent/roles/scheduling/policies.h"

#include <fmt/format.h>

#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/document/document.h"
#include "config/fault.h"

namespace hotconf::scheduling {
namespace {

// `titles` are those of the policies so far.
void AddPolicies(const Reader& document, Policies& policies, std::set<std::string>& titles) {
  const auto claim_title = [&](const Policy& policy) {
    if (policy.name.empty() || titles.insert(policy.Title()).second) return;
    document["metadata"]["name"].Fail(policy.Title() + " is defined twice; rename or remove one");
  };
  if (!document.present()) document.Fail("must be a NodePolicy or a TASPolicy");
  const std::string kind =
      document.Required("kind").OneOf({"NodePolicy", "TASPolicy", "List", "TASPolicyList"});
  if (kind == "NodePolicy") {
    document.Required("apiVersion").OneOf({"hotconf/v1"});
    claim_title(policies.node.emplace_back(NodePolicy::Read(document)));
  } else if (kind == "TASPolicy") {
    document.Required("apiVersion").OneOf({"telemetry.intel.com/v1alpha1"});
    claim_title(policies.telemetry.emplace_back(TelemetryPolicy::Read(document)));
  } else if (!kind.empty()) {
    document.Only({"apiVersion", "kind", "metadata", "items"});
    for (const Reader& item : document["items"].Items()) AddPolicies(item, policies, titles);
  }
}

std::shared_ptr<const Compiled> CompileEntry(const Snapshot& draft, const Limits& limits,
                                             Findings& findings) {
  const Value* entry = draft.FindControl(kPoliciesKey);
  if (entry == nullptr) return std::make_shared<const Policies>();
  Findings inside;
  auto policies = std::make_shared<const Policies>(CompilePolicies(entry->text(), limits, inside));
  ReportInEntry(*entry, inside.errors, findings.errors);
  ReportInEntry(*entry, inside.warnings, findings.warnings);
  return policies;
}

}  // namespace

const Policies& Policies::Of(const Snapshot& snapshot) {
  static const Policies kNone;
  const auto* policies = snapshot.Get<Policies>();
  return policies != nullptr ? *policies : kNone;
}

Policies CompilePolicies(std::string_view text, const Limits& limits, Findings& findings) {
  const Result<std::vector<Node>> documents = ParseDocuments(text, limits);
  if (!documents.ok()) {
    findings.errors.push_back(documents.error());
    return {};
  }
  Policies policies;
  std::set<std::string> titles;
  for (const Node& document : *documents)
    AddPolicies(Reader(document, findings.errors), policies, titles);
  std::vector<const TelemetryPolicy*> telemetry;
  telemetry.reserve(policies.telemetry.size());
  for (const TelemetryPolicy& policy : policies.telemetry) telemetry.push_back(&policy);
  for (Error& clash : LabelClashes(telemetry)) findings.warnings.push_back(std::move(clash));
  return policies;
}

Compiler PoliciesCompiler() {
  return {.name = "extender", .keys = {std::string(kPoliciesKey)}, .compile = CompileEntry};
}

LabelOwners OwnersOfLabels(std::span<const TelemetryPolicy* const> policies) {
  LabelOwners owners;
  for (const TelemetryPolicy* policy : policies) {
    if (!policy->writes_labels()) continue;
    const TelemetryPolicy*& owner = owners[policy->name];
    if (owner == nullptr || policy->created < owner->created) owner = policy;
  }
  return owners;
}

Errors LabelClashes(std::span<const TelemetryPolicy* const> policies) {
  const LabelOwners owners = OwnersOfLabels(policies);
  Errors clashes;
  for (const TelemetryPolicy* policy : policies) {
    if (!policy->writes_labels()) continue;
    const TelemetryPolicy& owner = *owners.at(policy->name);
    if (owner.ns == policy->ns || owner.LabelsAs(*policy)) continue;
    clashes.push_back(
        {fmt::format("{} and {} write the same node labels, so the second writes none; rename one",
                     owner.Title(), policy->Title())});
  }
  return clashes;
}

}  // namespace hotconf::scheduling
