#include "agent/roles/static_pods/manifests/patch.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "agent/roles/static_pods/manifests/pod.h"
#include "agent/roles/static_pods/patch/conform.h"

namespace hotconf::manifests {
namespace {

bool MatchesPattern(const std::string& pattern, std::string_view text) {
  return pattern.empty() || RE2::FullMatch(std::string(text), RE2(pattern, RE2::Quiet));
}

Labels TextMapAt(const Json& pod, std::string_view member) {
  Labels labels;
  for (const auto& [key, value] : JsonAt(pod, {"metadata", member}).items()) {
    if (value.is_string()) labels.emplace(key, value.get<std::string>());
  }
  return labels;
}

patch::Field FieldAt(const Json::json_pointer& path) {
  return path.empty() ? PodField() : FieldAt(path.parent_pointer()).Below(path.back());
}

void CheckOperations(Patch& patch, const Limits& limits, Errors& errors) {
  Result<std::vector<patch::Operation>> operations = patch::ReadOperations(patch.body, limits);
  if (!operations.ok()) return errors.push_back(operations.error());
  patch.operations = *std::move(operations);
  for (const patch::Operation& operation : patch.operations) {
    if (operation.op == "test" || operation.value.is_null()) continue;
    for (const Error& fault : patch::Conform(operation.value, FieldAt(operation.path)).errors) {
      errors.push_back({operation.ToString() + ": " + fault.ToString()});
    }
  }
}

}  // namespace

bool Target::MayMatch(std::string_view component) const {
  return (components.empty() || std::ranges::find(components, component) != components.end()) &&
         MatchesPattern(name, component);
}

bool Target::Matches(std::string_view component, const Json& pod) const {
  return MayMatch(component) && MatchesPattern(ns, JsonText(pod, {"metadata", "namespace"})) &&
         labels.Matches(TextMapAt(pod, "labels")) &&
         annotations.Matches(TextMapAt(pod, "annotations"));
}

std::optional<Patch::Type> PatchTypeNamed(std::string_view name) {
  if (name == "strategic") return Patch::Type::kStrategic;
  if (name == "merge") return Patch::Type::kMerge;
  if (name == "json") return Patch::Type::kJson;
  return std::nullopt;
}

Result<Json> Merged(const Json& pod, const Patch& patch) {
  if (patch.type == Patch::Type::kStrategic) {
    return patch::StrategicMerge(pod, patch.body, PodField(), patch.dialect);
  }
  Json merged = pod;
  merged.merge_patch(patch.body);
  return merged;
}

Errors CheckPatch(Patch& patch, const Limits& limits) {
  Errors errors;
  if (patch.type == Patch::Type::kJson) {
    CheckOperations(patch, limits, errors);
    return errors;
  }
  if (!patch.body.is_object()) {
    return {{"a strategic or merge patch must be a mapping; a list of operations has type json"}};
  }
  const Result<Json> alone = Merged(Json::object(), patch);
  if (!alone.ok()) return {alone.error()};
  for (const Error& fault : patch::Conform(*alone, PodField()).errors) {
    errors.push_back({fault.ToString()});
  }
  return errors;
}

}  // namespace hotconf::manifests
