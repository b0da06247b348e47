#include "agent/cli/gather/gather.h"

#include <unistd.h>

#include <map>

#include "agent/cli/gather/storable.h"
#include "base/core/files.h"
#include "base/core/host.h"
#include "base/kube/blocking_connection.h"
#include "config/flatten.h"

namespace hotconf {
namespace {

std::vector<Manifest> LoadManifests(const std::vector<std::string>& paths, const Limits& limits,
                                    Errors& errors) {
  std::vector<Manifest> manifests;
  for (const std::string& path : paths) {
    const Result<std::string> text = path == "-" ? ReadAll(STDIN_FILENO, limits.entry_bytes)
                                                 : ReadFile(path, limits.entry_bytes);
    const auto documents = text.ok() ? ParseDocuments(*text, limits) : text.error();
    if (!documents.ok()) {
      errors.push_back(documents.error().In(path));
      continue;
    }
    // As when the command before it in a pipe has failed.
    if (documents->empty()) errors.push_back(Error{"holds no manifest"}.In(path));
    Errors found;
    for (const Node& document : *documents) CheckQuoting(document, found);
    for (Manifest& manifest : SortDocuments(*documents, found).manifests) {
      CheckStorable(manifest.object, found);
      // Errors name the object, so a line counts from the start of the entry, as in a cluster.
      for (RawEntry& entry : manifest.object.entries) entry.line = 0;
      manifests.push_back(std::move(manifest));
    }
    for (const Error& error : found) errors.push_back(error.In(path));
  }
  return manifests;
}

std::string OfflineNamespace(const AgentFile& file) {
  if (file.kubernetes && !file.kubernetes->ns.empty()) return file.kubernetes->ns;
  return EnvironmentVariable("NAMESPACE");
}

// A namespace that one side leaves open is decided at installation, so it matches any.
SourceState StateAmong(const std::vector<Manifest>& manifests, const SourceSpec& spec,
                       const std::string& default_namespace) {
  const kube::ObjectSourceOptions& wanted = *spec.in_cluster();
  const std::string ns = wanted.ns.empty() || wanted.ns == "*" ? default_namespace : wanted.ns;
  std::map<ObjectId, ObjectPtr> selected;
  std::string suffixed;
  for (const Manifest& manifest : manifests) {
    ObjectId id = manifest.object.id;
    if (id.ns.empty()) id.ns = ns.empty() ? "default" : ns;
    if (id.kind == wanted.kind && id.name.starts_with(wanted.name + "-")) suffixed = id.name;
    if (!spec.Selects(id, manifest.labels, ns.empty() ? id.ns : ns)) continue;
    auto object = std::make_shared<SourceObject>(manifest.object);
    object->id = id;
    selected[id] = std::move(object);
  }
  SourceState state{.loaded = true, .missing = selected.empty() && !wanted.name.empty()};
  for (const auto& [id, object] : selected) state.objects.push_back(object);
  if (state.missing && !spec.optional) {
    state.fault = Error{
        "is not among the --objects" +
        (suffixed.empty() ? ""
                          : "; if " + suffixed + " is from kustomize, set disableNameSuffixHash")};
  }
  return state;
}

// The first look of a source that needs a loop.
SourceState LookOnce(const SourceSpec& spec, const AgentFile& file) {
  kube::BlockingConnection connection;
  if (spec.in_cluster() != nullptr) {
    if (const Result<void> opened = connection.Open(file.kubernetes.value()); !opened.ok()) {
      return {.fault = Error{opened.error().ToString() + "; or, with no cluster, give --objects"}};
    }
  }
  Loop& loop = connection.loop();
  const auto source =
      spec.location->Open({loop, connection.http(), connection.client()}, file.limits, [] {});
  source->Refresh([&loop] { loop.Stop(); });
  loop.Run();
  return source->state();
}

}  // namespace

std::vector<SourceContent> Gather(const AgentFile& file, const RulesPtr& rules,
                                  const std::vector<std::string>& manifest_paths, Errors& errors) {
  const std::vector<Manifest> manifests = LoadManifests(manifest_paths, file.limits, errors);
  std::vector<SourceContent> contents;
  for (const SourceSpec& spec : file.engine.sources) {
    SourceState state;
    if (spec.local() != nullptr) {
      state = ReadLocalSource(*spec.local(), file.limits);
    } else if (spec.in_cluster() != nullptr && !manifest_paths.empty()) {
      state = StateAmong(manifests, spec, OfflineNamespace(file));
    } else {
      state = LookOnce(spec, file);
    }
    if (const auto problem = ProblemOf(spec, state)) errors.push_back(*problem);
    contents.push_back({std::make_shared<const SourceSpec>(spec), std::move(state.objects)});
    Parse(rules, contents.back());
  }
  return contents;
}

}  // namespace hotconf
