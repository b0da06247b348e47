#include "agent/roles/static_pods/manifests/recipe.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "agent/roles/static_pods/manifests/pod.h"
#include "agent/roles/static_pods/patch/conform.h"
#include "base/core/hash.h"
#include "base/core/text.h"

namespace hotconf::manifests {
namespace {

class Renderer {
 public:
  Renderer(const Json& base, std::string_view component, const RenderOptions& options)
      : base_(base),
        component_(component),
        options_(options),
        unknown_in_base_(patch::Conform(base, PodField()).unknown),
        out_{.pod = base, .removals = options.removals} {}

  Rendered Run(const Recipe& recipe) && {
    Findings& findings = out_.findings;
    ApplyOverlay(recipe.overlay, component_, out_.pod, findings.warnings);
    for (const FileSet& set : recipe.file_sets) Mount(set);
    for (const Patch& patch : recipe.patches) {
      if (!patch.target.Matches(component_, out_.pod)) continue;
      Errors warnings;
      const Result<void> applied = Apply(patch, warnings);
      for (const Error& warning : warnings) findings.warnings.push_back(warning.In(patch.origin));
      if (applied.ok()) continue;
      findings.errors.push_back(applied.error().In(patch.origin));
      return std::move(out_);
    }
    const auto is_kubeadms = [](const Patch& patch) {
      return patch.dialect == patch::Dialect::kKubernetes;
    };
    if (std::ranges::any_of(recipe.patches, is_kubeadms)) PassThroughPodType();
    findings.errors = PodFaults(out_.pod);
    return std::move(out_);
  }

 private:
  void Mount(const FileSet& set) {
    Digest content;
    content.Add(options_.salt);
    for (const auto& [name, text] : set.files) content.Add(name).Add(text);
    const std::filesystem::path folder =
        options_.files_directory / component_ /
        fmt::format("{}-{}", set.name, Sha256(content.Finish()).substr(0, kFolderDigits));
    out_.folders[folder] = set.files;
    MountHostPath(set.name, {folder, set.mount_path, "Directory", true}, component_, out_.pod);
  }

  Result<void> Apply(const Patch& patch, Errors& warnings) {
    if (patch.type == Patch::Type::kJson) {
      return ApplyOperations(patch, base_, out_.pod, out_.removals, options_.limits, warnings);
    }
    Result<Json> merged = Merged(out_.pod, patch);
    if (!merged.ok()) return merged.error();
    if (SameMeaning(*merged, out_.pod)) warnings.push_back({"the base already holds this patch"});
    out_.pod = *std::move(merged);
    return {};
  }

  // As kubeadm does after its last patch, but sparing the base's unknown fields.
  void PassThroughPodType() {
    patch::Conformed typed = patch::Conform(out_.pod, PodField(), unknown_in_base_);
    for (const std::string& field : typed.unknown) {
      if (unknown_in_base_.contains(field)) continue;
      out_.findings.warnings.push_back(
          {fmt::format("a patch sets the unknown field {}, which is dropped", Quote(field))});
    }
    out_.pod = std::move(typed.value);
  }

  const Json& base_;
  std::string_view component_;
  const RenderOptions& options_;
  const std::set<std::string> unknown_in_base_;
  Rendered out_;
};

// A strategic patch puts a new container first, and so moves what other patches find by position.
// Whether `base` holds them all shows only if they give it again once those containers are gone.
bool HoldsEverything(const Json& base, std::string_view component, const Recipe& recipe,
                     const RenderOptions& options) {
  if (recipe.patches.empty() || JsonAt(base, {"spec", "containers"}).size() == 1) return false;
  Json bare = base;
  bare["spec"]["containers"] = Json::array({MainContainer(base, component)});
  const Rendered again = Renderer(bare, component, options).Run(recipe);
  return again.findings.errors.empty() && again.folders.empty() && SameMeaning(again.pod, base);
}

}  // namespace

std::string Recipe::Fingerprint() const {
  Json all = {own_pod.value_or(nullptr), overlay.args, overlay.envs,
              overlay.startup_failures.value_or(-1)};
  for (const auto& [name, path] : overlay.volumes) {
    all.push_back({name, path.host_path, path.mount_path, path.type, path.read_only});
  }
  for (const Patch& patch : patches) {
    const Target& target = patch.target;
    all.push_back({patch.type, patch.dialect, patch.body, target.ns, target.labels.ToString(),
                   target.annotations.ToString()});
  }
  for (const FileSet& set : file_sets) all.push_back({set.name, set.mount_path, set.files});
  return Sha256(DumpJson(all));
}

Rendered Render(const Json& base, std::string_view component, const Recipe& recipe,
                const RenderOptions& options) {
  const Json& start = recipe.own_pod ? *recipe.own_pod : base;
  if (!HoldsEverything(start, component, recipe, options)) {
    return Renderer(start, component, options).Run(recipe);
  }
  return {.pod = start,
          .removals = options.removals,
          .findings = {.warnings = {{"the base already holds every override and patch"}}}};
}

Errors CheckRecipe(std::string_view component, const Recipe& recipe, const Limits& limits) {
  Recipe sure = recipe;
  const auto depends_on_base = [](const Patch& patch) { return patch.type == Patch::Type::kJson; };
  const bool partial = !recipe.own_pod && std::erase_if(sure.patches, depends_on_base) > 0;
  const Json container = {{"name", component}, {"image", "any"}};
  const Json bare = {{"apiVersion", "v1"},
                     {"kind", "Pod"},
                     {"metadata", {{"name", component}, {"namespace", "kube-system"}}},
                     {"spec", {{"containers", Json::array({container})}}}};
  Rendered rendered = Render(bare, component, sure, {.limits = limits});
  Errors errors = std::move(rendered.findings.errors);
  for (Error& objection : KubeletObjections(rendered.pod)) errors.push_back(std::move(objection));
  if (recipe.own_pod) return errors;
  const bool replaces_containers = std::ranges::any_of(sure.patches, [](const Patch& patch) {
    return patch.type == Patch::Type::kMerge && !JsonAt(patch.body, {"spec", "containers"}).empty();
  });
  // kNotFound marks what is missing, which the real base or a JSON patch may supply.
  std::erase_if(errors, [&](const Error& error) {
    const bool lost_for_good = replaces_containers && error.key == "image" && !partial;
    return error.code == ErrorCode::kNotFound && !lost_for_good;
  });
  return errors;
}

}  // namespace hotconf::manifests
