#include "agent/roles/static_pods/manifests/patch_folder.h"

#include <utility>

#include "base/core/text.h"
#include "base/document/document.h"

namespace hotconf::manifests {
namespace {

// The longest that starts `stem`, or "".
std::string ComponentOfFile(const std::string& stem, const std::vector<std::string>& components) {
  std::string found;
  for (const std::string& component : components) {
    if (stem.starts_with(component) && component.size() > found.size()) found = component;
  }
  return found;
}

// `file` is named TARGET[SUFFIX][+TYPE].json or .yaml.
std::vector<Patch> ReadPatchFile(const std::filesystem::path& file, std::string_view text,
                                 const std::vector<std::string>& components, const Limits& limits,
                                 Findings& findings) {
  const auto report = [&file](Errors& list, const Error& error) {
    list.push_back(error.In(file.native()));
    return std::vector<Patch>();
  };
  if (file.extension() != ".yaml" && file.extension() != ".json") {
    return report(findings.warnings, {"skipped: a patch's name ends in .yaml or .json"});
  }
  const std::string stem = file.stem();
  const std::string component = ComponentOfFile(stem, components);
  if (component.empty()) {
    return report(findings.warnings,
                  {"skipped: its name starts with none of " + Join(components, ", ")});
  }
  const size_t plus = stem.find('+');
  const auto type = PatchTypeNamed(plus == std::string::npos ? "strategic" : stem.substr(plus + 1));
  if (!type) return report(findings.errors, {"the type after + must be strategic, merge or json"});
  const Result<std::vector<Node>> documents = ParseDocuments(text, limits);
  if (!documents.ok()) return report(findings.errors, documents.error());
  if (documents->empty()) return report(findings.warnings, {"skipped: it is empty"});
  std::vector<Patch> patches;
  for (const Node& document : *documents) {
    Patch patch{.type = *type,
                .origin = file,
                .target = {.components = {component}},
                .body = ToJson(document, Typing::kYaml11)};
    for (Error& error : CheckPatch(patch, limits)) {
      error.line = document.line;
      report(findings.errors, error);
    }
    patches.push_back(std::move(patch));
  }
  return patches;
}

}  // namespace

std::vector<Patch> ReadPatchFolder(const Folder& folder, const std::vector<std::string>& components,
                                   const Limits& limits, Findings& findings) {
  for (const char* name : {"kustomization.yaml", "kustomization.yml", "Kustomization"}) {
    if (folder.files.contains(name)) {
      return ReadKustomization(folder, name, components, limits, findings);
    }
  }
  std::vector<Patch> patches;
  for (const auto& [path, text] : folder.files) {
    for (Patch& patch : ReadPatchFile(folder.root / path, text, components, limits, findings)) {
      patches.push_back(std::move(patch));
    }
  }
  return patches;
}

}  // namespace hotconf::manifests
