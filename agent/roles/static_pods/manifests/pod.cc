#include "agent/roles/static_pods/manifests/pod.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <set>
#include <vector>

#include "agent/roles/static_pods/patch/conform.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/document.h"
#include "base/kube/syntax.h"

namespace hotconf::manifests {
namespace {

Errors ShapeFaults(const Json& pod) {
  if (JsonText(pod, {"apiVersion"}) != "v1" || JsonText(pod, {"kind"}) != "Pod") {
    return {{"is not a Pod: it needs apiVersion: v1 and kind: Pod"}};
  }
  Errors faults = patch::Conform(pod, PodField()).errors;
  const Json& containers = JsonAt(pod, {"spec", "containers"});
  if (faults.empty() && (containers.empty() || !containers.front().is_object())) {
    faults.push_back({"the pod has no container"});
  }
  return faults;
}

std::vector<Json> AllContainers(const Json& pod) {
  std::vector<Json> all;
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : JsonAt(pod, {"spec", list})) all.push_back(container);
  }
  return all;
}

size_t MainIndex(const Json& pod, std::string_view component) {
  const Json& containers = JsonAt(pod, {"spec", "containers"});
  for (size_t i = 0; i < containers.size(); ++i) {
    if (JsonText(containers[i], {"name"}) == component) return i;
  }
  return 0;
}

void ObjectToNames(const Json& items, std::string_view what, Errors& errors) {
  std::set<std::string> seen;
  for (const Json& item : items) {
    const std::string name = JsonText(item, {"name"});
    if (const Result<void> valid = CheckDnsLabel(name); !valid.ok()) {
      errors.push_back({fmt::format("the name of a {}: {}", what, valid.error().message)});
    } else if (!seen.insert(name).second) {
      errors.push_back({fmt::format("two {}s are named {}", what, Quote(name))});
    }
  }
}

void ObjectToReferences(const Json& holder, std::initializer_list<const char*> fields,
                        Errors& errors) {
  for (const char* field : fields) {
    const Json& value = JsonAt(holder, {field});
    if (value.empty() || value == "") continue;
    errors.push_back(
        {fmt::format("a static pod may not refer to API objects, as {} does; mount a "
                     "host path instead",
                     field)});
  }
}

void ObjectToVolume(const Json& volume, Errors& errors) {
  static const RE2 kPathType("|(?:Directory|File)(?:OrCreate)?|Socket|CharDevice|BlockDevice");
  ObjectToReferences(volume, {"configMap", "secret", "persistentVolumeClaim", "ephemeral"}, errors);
  const std::string name = Quote(JsonText(volume, {"name"}));
  if (!volume.contains("hostPath")) return;
  if (JsonText(volume, {"hostPath", "path"}).empty()) {
    errors.push_back({fmt::format("volume {} has no host path", name), ErrorCode::kNotFound});
  }
  if (!RE2::FullMatch(JsonText(volume, {"hostPath", "type"}), kPathType)) {
    errors.push_back(
        {fmt::format("the type of volume {} must be Directory, DirectoryOrCreate, "
                     "File, FileOrCreate, Socket, CharDevice or BlockDevice",
                     name)});
  }
}

void ObjectToContainer(const Json& container, Errors& errors) {
  for (const Json& variable : JsonAt(container, {"env"})) {
    ObjectToReferences(JsonAt(variable, {"valueFrom"}), {"configMapKeyRef", "secretKeyRef"},
                       errors);
  }
  ObjectToReferences(container, {"envFrom"}, errors);
  std::set<std::string> paths;
  for (const Json& mount : JsonAt(container, {"volumeMounts"})) {
    const std::string path = JsonText(mount, {"mountPath"});
    if (path.empty() || !paths.insert(path).second) {
      errors.push_back({fmt::format("the mount of {} needs a mountPath of its own",
                                    Quote(JsonText(mount, {"name"})))});
    }
  }
}

}  // namespace

const patch::Field& PodField() {
  static const patch::FieldTable kTable(
#include "pod_fields.txt.inc"
  );
  static const patch::Field kPod = kTable.Object("Pod");
  return kPod;
}

Result<Json> ParsePod(std::string_view text, const Limits& limits) {
  const Result<Node> document = ParseDocument(text, limits);
  if (!document.ok()) return document.error();
  Json pod = ToJson(*document, Typing::kYaml11);
  if (const Errors faults = ShapeFaults(pod); !faults.empty()) return faults.front();
  return pod;
}

bool SameMeaning(const Json& a, const Json& b) {
  return a == b || patch::ConformKeepingUnknown(a, PodField()).value ==
                       patch::ConformKeepingUnknown(b, PodField()).value;
}

const Json& MainContainer(const Json& pod, std::string_view component) {
  return pod.at("spec").at("containers").at(MainIndex(pod, component));
}

Json& MainContainer(Json& pod, std::string_view component) {
  return pod["spec"]["containers"][MainIndex(pod, component)];
}

Errors PodFaults(const Json& pod) {
  Errors faults = ShapeFaults(pod);
  if (!faults.empty()) return faults;
  if (JsonText(pod, {"metadata", "name"}).empty()) faults.push_back({"the pod has no name"});
  std::set<std::string> volumes;
  for (const Json& volume : JsonAt(pod, {"spec", "volumes"})) {
    volumes.insert(JsonText(volume, {"name"}));
  }
  for (const Json& container : AllContainers(pod)) {
    const std::string name = Quote(JsonText(container, {"name"}));
    if (JsonText(container, {"image"}).empty()) {
      faults.push_back({fmt::format("container {} has no image; a merge patch replaces a list "
                                    "whole, and a strategic one matches by name",
                                    name),
                        ErrorCode::kNotFound, "", "image"});
    }
    for (const Json& mount : JsonAt(container, {"volumeMounts"})) {
      if (const std::string volume = JsonText(mount, {"name"}); !volumes.contains(volume)) {
        faults.push_back({fmt::format("container {} mounts {}, but the pod has no such volume",
                                      name, Quote(volume)),
                          ErrorCode::kNotFound});
      }
    }
  }
  return faults;
}

Errors KubeletObjections(const Json& pod) {
  Errors errors;
  const Json& spec = JsonAt(pod, {"spec"});
  const std::vector<Json> containers = AllContainers(pod);
  ObjectToNames(containers, "container", errors);
  ObjectToNames(JsonAt(spec, {"volumes"}), "volume", errors);
  ObjectToReferences(
      spec, {"serviceAccountName", "serviceAccount", "imagePullSecrets", "resourceClaims"}, errors);
  for (const Json& volume : JsonAt(spec, {"volumes"})) ObjectToVolume(volume, errors);
  for (const Json& container : containers) ObjectToContainer(container, errors);
  return errors;
}

}  // namespace hotconf::manifests
