#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/static_pods/patch/json_patch.h"
#include "agent/roles/static_pods/patch/strategic.h"
#include "base/core/json.h"
#include "base/core/result.h"
#include "base/document/limits.h"
#include "base/kube/selector.h"

namespace hotconf::manifests {

// The pods that a patch is for. What is empty does not narrow it.
struct Target {
  std::vector<std::string> components;
  std::string name;  // Regular expressions, for the whole text.
  std::string ns;
  Selector labels;
  Selector annotations;

  // Whether it can be for `component`, whatever that pod holds.
  bool MayMatch(std::string_view component) const;
  bool Matches(std::string_view component, const Json& pod) const;
};

struct Patch {
  enum class Type { kStrategic, kMerge, kJson };

  Type type = Type::kStrategic;
  // kubeadm passes the result through Go's Pod type; kustomize leaves it as it is.
  patch::Dialect dialect = patch::Dialect::kKubernetes;
  std::string origin;  // For messages: its file or document.
  Target target;
  Json body;
  std::vector<patch::Operation> operations;  // Of a JSON patch; CheckPatch() fills them in.
};

// "strategic", "merge" or "json".
std::optional<Patch::Type> PatchTypeNamed(std::string_view name);

// `pod` under a strategic or merge patch. Pure.
Result<Json> Merged(const Json& pod, const Patch& patch);

// Finds what is wrong with it whatever pod it meets. The errors name no place. Pure.
Errors CheckPatch(Patch& patch, const Limits& limits);

}  // namespace hotconf::manifests
