#include "agent/cli/gather/offline_cluster.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "agent/cli/gather/storable.h"
#include "base/core/files.h"

namespace hotconf {
namespace {

// A chart's two label helpers often give the same label.
void DropRepeatedLabels(Node& node) {
  if (node.name != "labels" || !node.is_map()) {
    for (Node& child : node.children) DropRepeatedLabels(child);
    return;
  }
  std::set<std::pair<std::string, std::string>> seen;
  std::erase_if(node.children, [&seen](const Node& label) {
    return !seen.emplace(label.name, label.text).second;
  });
}

// Two objects without `---` between them would hide each other.
void RefuseRunTogether(const Node& object, Errors& errors) {
  if (std::ranges::count(object.children, "kind", &Node::name) > 1) {
    errors.push_back(
        {.message = "this object has `kind` twice; put --- between objects", .line = object.line});
  } else if (const Node* items = object.Find("items")) {
    for (const Node& item : items->children) RefuseRunTogether(item, errors);
  }
}

}  // namespace

OfflineCluster::OfflineCluster(std::span<const std::string> paths, std::string ns,
                               std::span<const SourceSpec> sources, const Limits& limits,
                               Errors& errors)
    : namespace_(std::move(ns)) {
  for (const std::string& path : paths) {
    Errors found;
    Load(path, limits, found);
    for (const Error& error : found) errors.push_back(error.In(path));
  }
  if (namespace_.empty()) InferNamespace(sources, errors);
}

void OfflineCluster::Load(const std::string& path, const Limits& limits, Errors& errors) {
  const Result<std::string> text =
      path == "-" ? ReadAll(STDIN_FILENO, limits.entry_bytes) : ReadFile(path, limits.entry_bytes);
  auto documents = text.ok() ? ParseDocuments(*text, limits, Syntax::kMixedYaml) : text.error();
  if (!documents.ok()) {
    errors.push_back(documents.error());
  } else if (documents->empty()) {  // As when the command before it in a pipe has failed.
    errors.push_back({"holds no manifest"});
  } else {
    for (Node& document : *documents) {
      DropRepeatedLabels(document);
      RefuseRunTogether(document, errors);
    }
  }
  if (!errors.empty()) {
    incomplete_ = true;
    return;
  }
  for (Manifest& manifest : SortDocuments(*documents, errors).manifests) {
    if (const Result<void> plain = CheckUnambiguous(*manifest.node); plain.ok()) {
      CheckStorable(manifest, errors);
    } else {
      manifest.object.errors.push_back(plain.error());  // Only for a source that takes it.
    }
    // Errors name the object, so a line counts from the start of the entry, as in a cluster.
    for (RawEntry& entry : manifest.object.entries) entry.line = 0;
    manifest.node = nullptr;
    manifests_.push_back(std::move(manifest));
  }
}

void OfflineCluster::InferNamespace(std::span<const SourceSpec> sources, Errors& errors) {
  std::set<std::string> stated;
  for (const SourceSpec& spec : sources) {
    if (spec.in_cluster() == nullptr || !spec.in_cluster()->ns.empty()) continue;
    for (const Manifest& manifest : manifests_) {
      const ObjectId& id = manifest.object.id;
      if (!id.ns.empty() && spec.Selects(id, manifest.labels, id.ns)) stated.insert(id.ns);
    }
  }
  namespace_ = stated.empty() ? "default" : *stated.begin();
  if (stated.size() < 2) return;
  incomplete_ = true;
  errors.push_back(
      {fmt::format("the sources match --objects in the namespaces {}, but an agent "
                   "reads only its own; set kubernetes.namespace or $NAMESPACE",
                   fmt::join(stated, ", "))});
}

SourceState OfflineCluster::StateOf(const SourceSpec& spec) const {
  const kube::ObjectSourceOptions& wanted = *spec.in_cluster();
  const std::string& ns = wanted.ns.empty() || wanted.ns == "*" ? namespace_ : wanted.ns;
  std::map<ObjectId, ObjectPtr> selected;
  std::map<ObjectId, int> given;
  std::string suffixed;
  for (const Manifest& manifest : manifests_) {
    ObjectId id = manifest.object.id;
    if (id.ns.empty()) id.ns = ns;
    ++given[id];
    if (id.kind == wanted.kind && id.name.starts_with(wanted.name + "-")) suffixed = id.name;
    if (!spec.Selects(id, manifest.labels, ns)) continue;
    auto object = std::make_shared<SourceObject>(manifest.object);
    object->id = id;
    selected[id] = std::move(object);
  }
  SourceState state{.loaded = true,
                    .missing = selected.empty() && !wanted.name.empty() && !incomplete_};
  for (const auto& [id, object] : selected) {
    state.objects.push_back(object);
    if (given[id] == 1) continue;
    state.fault = Error{"is among the --objects more than once; keep one"}.In(id.ToString());
  }
  if (state.missing && !spec.optional) {
    state.fault = Error{
        "is not among the --objects" +
        (suffixed.empty() ? ""
                          : "; if " + suffixed + " is from kustomize, set disableNameSuffixHash")};
  }
  return state;
}

}  // namespace hotconf
