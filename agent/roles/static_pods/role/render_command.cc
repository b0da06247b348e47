#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <utility>

#include "agent/roles/static_pods/manifests/cluster_configuration.h"
#include "agent/roles/static_pods/manifests/pod.h"
#include "agent/roles/static_pods/role/commands.h"
#include "agent/roles/static_pods/role/desired_pods.h"
#include "agent/roles/static_pods/role/folders.h"
#include "base/core/files.h"
#include "base/document/yaml.h"
#include "config/diff.h"
#include "watchers/file/file_source.h"

namespace hotconf::staticpods {
namespace {

using Pods = std::map<std::string, Json>;  // By component.

void Collect(const Findings& inside, const std::string& source, Findings& findings) {
  for (const Error& error : inside.errors) findings.errors.push_back(error.In(source));
  for (const Error& warning : inside.warnings) findings.warnings.push_back(warning.In(source));
}

Pods ReadBases(const std::filesystem::path& folder, Findings& findings) {
  const SourceState state = ReadLocalSource({.path = folder, .directory = true}, Limits());
  if (state.objects.empty()) {
    findings.errors.push_back(
        state.fault.value_or(Error{"there is no such folder"}).In(folder.native()));
    return {};
  }
  Collect({.errors = state.objects[0]->errors}, folder, findings);
  Pods pods;
  for (const RawEntry& entry : state.objects[0]->entries) {
    const std::filesystem::path file = folder / entry.key;
    if (file.extension() != ".yaml") continue;
    Result<Json> pod = manifests::ParsePod(*entry.bytes, Limits());
    if (!pod.ok()) {
      findings.errors.push_back(pod.error().In(file.native()));
      continue;
    }
    for (const std::filesystem::path& rival : FindRivals(file, *pod, Limits())) {
      if (rival < file) continue;
      Collect({.warnings = {{"the kubelet prefers this to " + entry.key + "; move it away"}}},
              rival, findings);
    }
    pods[file.stem()] = *std::move(pod);
  }
  return pods;
}

// Gives `read` the file that `flag` names, if it was given.
void ReadFlagFile(const Arguments& arguments, std::string_view flag, Findings& findings,
                  const std::function<void(const std::string&, Findings&)>& read) {
  if (!arguments.Has(flag)) return;
  const Result<std::string> text = ReadFile(arguments.Text(flag), Limits().entry_bytes);
  Findings inside;
  text.ok() ? read(*text, inside) : inside.errors.push_back(text.error());
  Collect(inside, arguments.Text(flag), findings);
}

manifests::Recipes ReadRecipes(const Arguments& arguments, Findings& findings) {
  manifests::Recipes recipes;
  ReadFlagFile(
      arguments, "--static-pods", findings, [&](const std::string& text, Findings& inside) {
        recipes = manifests::ReadOwnDocuments(text, Limits(), Limits().entry_bytes, inside.errors);
      });
  ReadFlagFile(arguments, "--config", findings, [&](const std::string& text, Findings& inside) {
    for (auto& [component, overlay] : manifests::ReadClusterConfiguration(text, Limits(), inside)) {
      recipes[component].overlay = std::move(overlay);
    }
  });
  for (const auto& [component, recipe] : recipes) {
    if (recipe.file_sets.empty() || arguments.Has("--files-directory")) continue;
    findings.errors.push_back(Error{"has files, so --files-directory is needed"}.In(component));
  }
  return recipes;
}

std::vector<manifests::Patch> ReadPatchFlag(const Arguments& arguments, const Pods& bases,
                                            Findings& findings) {
  if (!arguments.Has("--patches")) return {};
  std::vector<std::string> components;
  for (const auto& [component, pod] : bases) components.push_back(component);
  const FileOptions folder{
      .path = arguments.Text("--patches"), .directory = true, .recursive = true};
  return ReadPatches(folder.path, ReadLocalSource(folder, Limits()), components, Limits(),
                     findings);
}

// Adds to `bases` a null for each pod of one's own that is new.
Pods RenderAll(const Arguments& arguments, Pods& bases, Findings& findings) {
  const manifests::Recipes recipes = ReadRecipes(arguments, findings);
  for (const auto& [component, recipe] : recipes) {
    if (recipe.own_pod) bases.try_emplace(component);
    if (bases.contains(component)) continue;
    findings.warnings.push_back(
        Error{"not applied, since --base has no such manifest"}.In(component));
  }
  if (bases.empty() && findings.errors.empty()) {
    findings.errors.push_back(Error{"holds no manifest"}.In(arguments.Text("--base")));
  }
  const std::vector<manifests::Patch> patches = ReadPatchFlag(arguments, bases, findings);
  if (!findings.errors.empty()) return {};
  Pods pods;
  for (const auto& [component, base] : bases) {
    manifests::Rendered rendered =
        manifests::Render(base, component, RecipeFor(recipes, component, patches),
                          {.files_directory = arguments.Text("--files-directory")});
    for (const Error& objection : manifests::KubeletObjections(rendered.pod)) {
      rendered.findings.warnings.push_back({"the agent would refuse this: " + objection.message});
    }
    Collect(rendered.findings, component, findings);
    pods[component] = std::move(rendered.pod);
  }
  return pods;
}

// Both sides are written afresh, so that layout makes no difference.
void PrintDiff(const std::string& name, const Json& base, const Json& pod) {
  if (!base.is_null() && manifests::SameMeaning(base, pod)) return;
  fmt::print("{}", UnifiedDiff(base.is_null() ? "" : WriteYaml(base), WriteYaml(pod),
                               "base/" + name, "rendered/" + name));
}

Result<void> WriteIfChanged(const std::filesystem::path& file, const Json& pod) {
  if (const Result<std::string> text = ReadFile(file, manifests::kMaxManifestBytes); text.ok()) {
    const Result<Json> present = manifests::ParsePod(*text, Limits());
    if (present.ok() && manifests::SameMeaning(*present, pod)) return {};
  }
  return WriteManifest(file, WriteYaml(pod));
}

ExitCode RunRender(const Arguments& arguments) {
  if (arguments.Text("--out").empty() && !arguments.Has("--diff")) {
    return Fail(Error{"give --out DIR, or --diff"}, ExitCode::kUsage);
  }
  Findings findings;
  Pods bases = ReadBases(arguments.Text("--base"), findings);
  const Pods pods = RenderAll(arguments, bases, findings);
  PrintWarnings(findings.warnings);
  if (!findings.errors.empty()) return Fail(findings.errors);
  for (const auto& [component, pod] : pods) {
    const std::string name = component + ".yaml";
    if (arguments.Has("--diff")) {
      PrintDiff(name, bases.at(component), pod);
      continue;
    }
    const Result<void> written =
        WriteIfChanged(std::filesystem::path(arguments.Text("--out")) / name, pod);
    if (!written.ok()) return Fail(written.error());
  }
  return ExitCode::kOk;
}

}  // namespace

Command RenderCommand() {
  return {
      .name = "static-pods render",
      .summary = "Make, offline, the manifests that the staticPods role would write",
      .details =
          "  hotconf static-pods render --base manifests --config kubeadm.yaml --out new\n\n"
          "Exits 0 if every result is a valid Pod. Otherwise it exits 1 and writes nothing.",
      .flags = {{"--base", "DIR", "the manifests that kubeadm wrote", true},
                {"--config", "FILE", "a kubeadm file; only its ClusterConfiguration is used"},
                {"--patches", "DIR", "a kubeadm patch folder, or one with a kustomization.yaml"},
                {"--static-pods", "FILE", "the documents of a static-pods.yaml"},
                {"--files-directory", "DIR",
                 "the agent's filesDirectory; nothing is written there"},
                {"--out", "DIR", "where to write the manifests"},
                {"--diff", "", "write nothing, and print how the result differs from the base"}},
      .run = RunRender};
}

}  // namespace hotconf::staticpods
