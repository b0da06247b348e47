#include <fmt/format.h>

#include <algorithm>

#include "agent/roles/scheduling/policy.h"
#include "base/kube/syntax.h"

namespace hotconf::scheduling {
namespace {

// Far above any use, and low enough that no sum of weights overflows.
constexpr int64_t kMaxWeight = 1'000'000'000;

std::vector<std::string> ReadNamespaces(const Reader& list) {
  std::vector<std::string> names;
  for (const Reader& item : list.Items()) {
    names.push_back(ReadChecked(item, CheckDnsLabel));
  }
  if (list.node().is_list() && names.empty()) {
    list.Fail("must not be empty; leave it out to select pods of every namespace");
  }
  return names;
}

NodePolicy::Preference ReadPreference(const Reader& item) {
  item.Only({"weight", "nodeSelector"});
  if (!item.present()) item.Fail("must have a weight and a nodeSelector");
  return {.weight = item.Required("weight").Int(0, 0, kMaxWeight),
          .node_selector = Selector::Read(item.Required("nodeSelector"))};
}

}  // namespace

NodePolicy NodePolicy::Read(const Reader& document) {
  document.Only({"apiVersion", "kind", "metadata", "spec"});
  const Reader metadata = document.Required("metadata");
  metadata.Only({"name", "namespace", "labels", "annotations"});
  if (metadata["namespace"].present()) {
    metadata["namespace"].Fail("a NodePolicy has no namespace; narrow it with spec.namespaces");
  }
  if (const Reader mode = metadata["annotations"][kModeAnnotation]; mode.present()) {
    mode.Fail("is for a TASPolicy; a NodePolicy has spec.mode");
  }
  const Reader spec = document.Required("spec");
  spec.Only({"mode", "podSelector", "namespaces", "require", "prefer"});

  NodePolicy policy;
  policy.kind = "NodePolicy";
  policy.name = ReadChecked(metadata.Required("name"), CheckDnsSubdomain);
  policy.audit = spec["mode"].OneOf({"enforce", "audit"}) == "audit";
  policy.pod_selector = Selector::Read(spec["podSelector"]);
  policy.namespaces = ReadNamespaces(spec["namespaces"]);
  policy.require = Selector::Read(spec["require"]);
  for (const Requirement& requirement : policy.require.requirements()) {
    policy.reasons.push_back(fmt::format("{} requires {}", policy.Title(), requirement.ToString()));
  }
  for (const Reader& item : spec["prefer"].Items()) policy.prefer.push_back(ReadPreference(item));
  return policy;
}

bool NodePolicy::Selects(const Pod& pod) const {
  return (namespaces.empty() || std::ranges::find(namespaces, pod.ns) != namespaces.end()) &&
         pod_selector.Matches(pod.labels);
}

}  // namespace hotconf::scheduling
