#include "agent/roles/static_pods/role/desired_pods.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "agent/roles/static_pods/manifests/cluster_configuration.h"
#include "agent/roles/static_pods/manifests/own_documents.h"
#include "agent/roles/static_pods/manifests/patch_folder.h"
#include "config/fault.h"

namespace hotconf::staticpods {
namespace {

constexpr std::string_view kClusterKey = "ClusterConfiguration";
constexpr std::string_view kOwnKey = "static-pods.yaml";

void Report(const Value& value, const Findings& inside, DesiredPods& desired, Findings& findings) {
  ReportInEntry(value, inside.errors, findings.errors);
  ReportInEntry(value, inside.warnings, findings.warnings);
  if (!value.secret) return;
  desired.secret = true;
  if (value.entry) desired.salt += value.entry->origin->uid;
}

void Judge(const std::string& component, const manifests::Recipe& recipe,
           const std::optional<Options>& options, const Limits& limits, Findings& findings) {
  if (options && std::ranges::find(options->components, component) == options->components.end()) {
    findings.warnings.push_back(
        {.message = "not applied, since staticPods.components does not list it", .key = component});
    return;
  }
  if (options && options->files_directory.empty() && !recipe.file_sets.empty()) {
    findings.errors.push_back(
        {.message = "has files, which need staticPods.filesDirectory in the agent file",
         .key = component});
  }
  for (const Error& error : manifests::CheckRecipe(component, recipe, limits)) {
    const std::string origin = error.source.empty() ? "" : error.source + ": ";
    findings.errors.push_back({.message = origin + error.message, .key = component});
  }
}

std::shared_ptr<const Compiled> CompileDesiredPods(const Snapshot& draft,
                                                   const std::optional<Options>& options,
                                                   const Limits& limits, Findings& findings) {
  auto desired = std::make_shared<DesiredPods>();
  manifests::Overlays overlays;
  if (const Value* value = draft.FindControl(kClusterKey)) {
    Findings inside;
    overlays = manifests::ReadClusterConfiguration(value->text(), limits, inside);
    for (const auto& [component, overlay] : overlays) {
      if (inside.errors.empty()) Judge(component, {.overlay = overlay}, options, limits, inside);
    }
    Report(*value, inside, *desired, findings);
    if (!inside.errors.empty()) overlays.clear();
  }
  if (const Value* value = draft.FindControl(kOwnKey)) {
    Findings inside;
    const size_t max_bytes = options ? options->max_file_bytes : manifests::kDefaultFileBytes;
    desired->recipes = manifests::ReadOwnDocuments(value->text(), limits, max_bytes, inside.errors);
    for (auto& [component, recipe] : desired->recipes) {
      if (overlays.contains(component)) recipe.overlay = overlays.at(component);
      if (inside.errors.empty()) Judge(component, recipe, options, limits, inside);
    }
    Report(*value, inside, *desired, findings);
  }
  for (auto& [component, overlay] : overlays) {
    desired->recipes[component].overlay = std::move(overlay);
  }
  return desired;
}

}  // namespace

Compiler MakeCompiler(std::optional<Options> options) {
  return {.name = "staticPods",
          .keys = {std::string(kClusterKey), std::string(kOwnKey)},
          .compile = [kept = std::move(options)](const Snapshot& draft, const Limits& limits,
                                                 Findings& findings) {
            return CompileDesiredPods(draft, kept, limits, findings);
          }};
}

std::vector<manifests::Patch> ReadPatches(const std::filesystem::path& root,
                                          const SourceState& state,
                                          const std::vector<std::string>& components,
                                          const Limits& limits, Findings& findings) {
  if (state.fault) findings.errors.push_back(state.fault->In(root.native()));
  if (state.missing) findings.errors.push_back(Error{"there is no such folder"}.In(root.native()));
  manifests::Folder folder{.root = root};
  for (const auto& object : state.objects) {
    for (const Error& error : object->errors) findings.errors.push_back(error.In(root.native()));
    for (const RawEntry& entry : object->entries) folder.files[entry.key] = *entry.bytes;
  }
  return manifests::ReadPatchFolder(folder, components, limits, findings);
}

manifests::Recipe RecipeFor(const manifests::Recipes& recipes, const std::string& component,
                            const std::vector<manifests::Patch>& first) {
  const auto found = recipes.find(component);
  manifests::Recipe recipe = found == recipes.end() ? manifests::Recipe() : found->second;
  std::ranges::copy_if(
      first, std::inserter(recipe.patches, recipe.patches.begin()),
      [&](const manifests::Patch& patch) { return patch.target.MayMatch(component); });
  return recipe;
}

}  // namespace hotconf::staticpods
