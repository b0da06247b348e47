#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "agent/roles/static_pods/manifests/patch_folder.h"
#include "base/core/text.h"
#include "base/document/document.h"
#include "base/document/reader.h"

namespace hotconf::manifests {
namespace {

constexpr std::array<std::string_view, 7> kKustomizationKeys = {
    "apiVersion",     "kind", "metadata", "resources", "patches", "patchesStrategicMerge",
    "patchesJson6902"};

std::string ReadPattern(const Reader& reader) {
  std::string pattern = reader.Text();
  if (!RE2(pattern, RE2::Quiet).ok()) reader.Fail("is not a regular expression");
  return pattern;
}

Selector ReadSelectorText(const Reader& reader) {
  const Result<Selector> selector = Selector::Parse(reader.Text());
  if (!selector.ok()) reader.Fail(selector.error().message);
  return selector.ok() ? *selector : Selector();
}

bool Admits(const Reader& pattern, const char* text) {
  const std::string given = ReadPattern(pattern);
  return given.empty() || RE2::FullMatch(text, RE2(given, RE2::Quiet));
}

// kustomize takes a pod's identity from the target, and makes every annotation a string.
void TidyStrategic(Json& body) {
  if (!body.is_object()) return;
  body.erase("apiVersion");
  body.erase("kind");
  if (!JsonAt(body, {"metadata"}).is_object()) return;
  Json& metadata = body["metadata"];
  metadata.erase("name");
  metadata.erase("namespace");
  if (!JsonAt(metadata, {"annotations"}).is_object()) return;
  for (Json& value : metadata["annotations"]) {
    if (value.is_number() || value.is_boolean()) value = DumpJson(value);
  }
}

class KustomizationReader {
 public:
  KustomizationReader(const Folder& folder, std::vector<std::string> components,
                      const Limits& limits, Findings& findings)
      : folder_(folder), resources_(std::move(components)), limits_(limits), findings_(findings) {}

  std::vector<Patch> Read(const Reader& root) && {
    for (const Reader& member : root.Members()) {
      if (std::ranges::find(kKustomizationKeys, member.name()) != kKustomizationKeys.end()) {
        continue;
      }
      member.Fail(
          "is not supported; only resources, patches, patchesStrategicMerge and "
          "patchesJson6902 are");
    }
    if (root["resources"].present()) ReadResources(root["resources"]);
    for (const Reader& item : root["patchesStrategicMerge"].Items()) {
      const std::string text = item.Text();
      const bool in_line = text.find_first_of("\n{") != std::string::npos;
      in_line ? Add(item, text, "", std::nullopt) : AddFile(item, std::nullopt);
    }
    for (const Reader& item : root["patches"].Items()) AddEntry(item, item["target"]);
    for (const Reader& item : root["patchesJson6902"].Items()) {
      AddEntry(item, item.Required("target"));
    }
    return std::move(patches_);
  }

 private:
  void ReadResources(const Reader& list) {
    const std::vector<std::string> known = std::exchange(resources_, {});
    for (const Reader& item : list.Items()) {
      const std::filesystem::path file = item.Text();
      resources_.push_back(file.stem());
      if (file.extension() != ".yaml" ||
          std::ranges::find(known, resources_.back()) == known.end()) {
        item.Fail(fmt::format("{} is not the manifest of one of: {}", Quote(file.native()),
                              Join(known, ", ")));
      }
    }
  }

  void AddEntry(const Reader& item, const Reader& selection) {
    item.Only({"path", "patch", "target"});
    if (item["path"].present() == item["patch"].present()) {
      return item.Fail("needs either path or patch");
    }
    std::optional<Target> target;
    if (selection.present()) {
      target = ReadTarget(selection);
      const bool for_pods = Admits(selection["group"], "") && Admits(selection["version"], "v1") &&
                            Admits(selection["kind"], "Pod");
      if (!for_pods || !ReachesAny(*target)) {
        return Reader(item.node(), findings_.warnings, item.path())
            .Fail("skipped: its target matches no manifest");
      }
    }
    item["path"].present() ? AddFile(item["path"], target)
                           : Add(item["patch"], item["patch"].Text(), "", target);
  }

  Target ReadTarget(const Reader& target) const {
    target.Only(
        {"group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector"});
    return {.components = resources_,
            .name = ReadPattern(target["name"]),
            .ns = ReadPattern(target["namespace"]),
            .labels = ReadSelectorText(target["labelSelector"]),
            .annotations = ReadSelectorText(target["annotationSelector"])};
  }

  bool ReachesAny(const Target& target) const {
    return std::ranges::any_of(resources_,
                               [&](const std::string& name) { return target.MayMatch(name); });
  }

  void AddFile(const Reader& place, const std::optional<Target>& target) {
    const auto file = folder_.files.find(std::filesystem::path(place.Text()).lexically_normal());
    if (file == folder_.files.end()) {
      return place.Fail(Quote(place.Text()) + " is not a file in this folder");
    }
    Add(place, file->second, folder_.root / file->first, target);
  }

  // `file` is empty for a patch that is written in line.
  void Add(const Reader& place, std::string_view text, const std::string& file,
           const std::optional<Target>& target) {
    const Result<std::vector<Node>> documents = ParseDocuments(text, limits_);
    if (!documents.ok()) return place.Fail(documents.error().In(file).ToString());
    for (const Node& document : *documents) {
      Patch patch{.type = document.is_list() ? Patch::Type::kJson : Patch::Type::kStrategic,
                  .dialect = patch::Dialect::kKustomize,
                  .origin = file.empty() ? place.path() : file,
                  .body = ToJson(document, document.is_list() ? Typing::kYaml11 : Typing::kYaml12)};
      patch.target = target ? *target : OwnTarget(place, patch.body);
      TidyStrategic(patch.body);
      for (const Error& error : CheckPatch(patch, limits_)) place.Fail(error.In(file).ToString());
      patches_.push_back(std::move(patch));
    }
  }

  Target OwnTarget(const Reader& place, const Json& body) const {
    Target target{.components = {JsonText(body, {"metadata", "name"})}};
    if (JsonText(body, {"apiVersion"}) != "v1" || JsonText(body, {"kind"}) != "Pod" ||
        JsonText(body, {"metadata", "namespace"}) != "kube-system" || !ReachesAny(target)) {
      place.Fail(
          "without a target, a patch needs apiVersion: v1, kind: Pod, the namespace "
          "kube-system and the name of one of: " +
          Join(resources_, ", "));
    }
    return target;
  }

  const Folder& folder_;
  std::vector<std::string> resources_;
  const Limits& limits_;
  Findings& findings_;
  std::vector<Patch> patches_;
};

}  // namespace

std::vector<Patch> ReadKustomization(const Folder& folder, const std::string& file,
                                     const std::vector<std::string>& components,
                                     const Limits& limits, Findings& findings) {
  Findings own;
  std::vector<Patch> patches;
  if (const Result<Node> root = ParseDocument(folder.files.at(file), limits); root.ok()) {
    patches = KustomizationReader(folder, components, limits, own).Read(Reader(*root, own.errors));
  } else {
    own.errors.push_back(root.error());
  }
  const std::string source = folder.root / file;
  for (const Error& error : own.errors) findings.errors.push_back(error.In(source));
  for (const Error& warning : own.warnings) findings.warnings.push_back(warning.In(source));
  return patches;
}

}  // namespace hotconf::manifests
