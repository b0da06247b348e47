#include "agent/roles/reloader/decision/pod_template.h"

#include <fmt/core.h>

#include <cctype>
#include <filesystem>

namespace hotconf::reloader {
namespace {

using kube::JsonView;

constexpr std::string_view kMarkerPrefix = "STAKATER_";

// "a/b" for "./a//b/", and "" for the whole volume.
std::string PlainPath(std::string_view path) {
  std::string plain = std::filesystem::path(path).lexically_normal();
  if (plain.ends_with('/')) plain.pop_back();
  return plain == "." ? "" : plain;
}

// The keys that show under `sub_path` of a volume with these `items`.
void AddMountedKeys(JsonView items, const std::string& sub_path, KeySet& keys) {
  const std::vector<JsonView> listed = items.Items();
  if (listed.empty() && sub_path.empty()) keys.all = true;
  if (listed.empty() && !sub_path.empty()) keys.names.insert(ShortDigestOf(sub_path));
  for (const JsonView item : listed) {
    if (sub_path.empty() || (PlainPath(item["path"].Text()) + "/").starts_with(sub_path + "/")) {
      keys.names.insert(ShortDigestOf(item["key"].Text()));
    }
  }
}

// The first use of a source that is found chooses its container, so the order is Reloader's:
// volumes before variables, and containers before init containers.
class UseFinder {
 public:
  explicit UseFinder(JsonView spec) {
    for (const JsonView container : spec["containers"].Items()) {
      users_.push_back({container, users_.size(), /*keeps_running=*/true});
    }
    for (const JsonView container : spec["initContainers"].Items()) {
      users_.push_back({container, 0, container["restartPolicy"].Text() == "Always"});
    }
    for (const JsonView volume : spec["volumes"].Items()) AddVolume(volume);
    for (const User& user : users_) AddVariables(user);
  }

  std::map<SourceId, Use> Take() && { return std::move(uses_); }

 private:
  struct User {
    JsonView container;
    size_t target;
    bool keeps_running;
  };

  Use& UseBy(const User& user, SourceKind kind, JsonView reference,
             std::string_view name_member = "name") {
    const SourceId source{kind, std::string(reference[name_member].Text())};
    Use& use = uses_.try_emplace(source, Use{.container = user.target}).first->second;
    if (reference["optional"].Bool()) return use;
    use.required = true;
    if (reference["key"].present()) use.required_keys.emplace(reference["key"].Text());
    for (const JsonView item : reference["items"].Items()) {
      use.required_keys.emplace(item["key"].Text());
    }
    return use;
  }

  void AddVolume(JsonView volume) {
    const std::string_view name = volume["name"].Text();
    AddMounts(name, SourceKind::kConfigMap, volume["configMap"], "name");
    AddMounts(name, SourceKind::kSecret, volume["secret"], "secretName");
    for (const JsonView part : volume["projected"]["sources"].Items()) {
      AddMounts(name, SourceKind::kConfigMap, part["configMap"], "name");
      AddMounts(name, SourceKind::kSecret, part["secret"], "name");
    }
  }

  void AddMounts(std::string_view volume, SourceKind kind, JsonView source,
                 std::string_view name_member) {
    if (source[name_member].Text().empty()) return;
    for (const User& user : users_) {
      for (const JsonView mount : user.container["volumeMounts"].Items()) {
        if (mount["name"].Text() != volume) continue;
        const std::string sub_path = PlainPath(mount["subPath"].Text());
        const bool whole = sub_path.empty() && mount["subPathExpr"].Text().empty();
        Use& use = UseBy(user, kind, source, name_member);
        // No key starts with two dots: such a path leads into the kubelet's own folders.
        AddMountedKeys(source["items"], sub_path.starts_with("..") ? "" : sub_path,
                       whole && user.keeps_running ? use.live : use.fixed);
      }
    }
  }

  void AddVariables(const User& user) {
    for (const SourceKind kind : kSourceKinds) {
      const bool secret = kind == SourceKind::kSecret;
      for (const JsonView variable : user.container["env"].Items()) {
        const JsonView from = variable["valueFrom"][secret ? "secretKeyRef" : "configMapKeyRef"];
        if (from["name"].Text().empty()) continue;
        UseBy(user, kind, from).fixed.names.insert(ShortDigestOf(from["key"].Text()));
      }
      for (const JsonView group : user.container["envFrom"].Items()) {
        const JsonView from = group[secret ? "secretRef" : "configMapRef"];
        if (!from["name"].Text().empty()) UseBy(user, kind, from).fixed.all = true;
      }
    }
  }

  std::vector<User> users_;
  std::map<SourceId, Use> uses_;
};

Container DecodeContainer(JsonView json) {
  Container container{.name = std::string(json["name"].Text()), .has_env = json["env"].present()};
  size_t index = 0;
  for (const JsonView variable : json["env"].Items()) {
    if (const std::string_view name = variable["name"].Text(); name.starts_with(kMarkerPrefix)) {
      container.markers[std::string(name)] = {index, std::string(variable["value"].Text())};
    }
    ++index;
  }
  return container;
}

}  // namespace

const Use& PodTemplate::UseOf(const SourceId& source) const {
  static const Use kUnused;
  const auto found = uses.find(source);
  return found == uses.end() ? kUnused : found->second;
}

const Container::Variable* PodTemplate::MarkerOf(const SourceId& source) const {
  if (containers.empty()) return nullptr;
  const auto& markers = containers.at(UseOf(source).container).markers;
  const auto found = markers.find(MarkerVariable(source));
  return found == markers.end() ? nullptr : &found->second;
}

PodTemplate DecodePodTemplate(JsonView pod_template, const AnnotationNames& names) {
  const JsonView metadata = pod_template["metadata"];
  PodTemplate pods{.digest = fmt::format("{:016x}", ShortDigestOf(pod_template.ToJsonText())),
                   .has_metadata = metadata.present(),
                   .has_annotations = metadata["annotations"].present(),
                   .annotations = RelevantAnnotations(metadata["annotations"], names),
                   .uses = UseFinder(pod_template["spec"]).Take()};
  if (const JsonView marker = metadata["annotations"][kLastReloadedFrom]; marker.present())
    pods.last_reloaded_from = marker.Text();
  for (const JsonView container : pod_template["spec"]["containers"].Items()) {
    pods.containers.push_back(DecodeContainer(container));
  }
  return pods;
}

std::string_view MarkerType(SourceKind kind) {
  return kind == SourceKind::kSecret ? "SECRET" : "CONFIGMAP";
}

std::string MarkerVariable(const SourceId& source) {
  std::string name(kMarkerPrefix);
  for (const unsigned char letter : source.name) {
    if (std::isalnum(letter) != 0) {
      name += static_cast<char>(std::toupper(letter));
    } else if (!name.ends_with('_')) {
      name += '_';
    }
  }
  return fmt::format("{}_{}", name, MarkerType(source.kind));
}

}  // namespace hotconf::reloader
