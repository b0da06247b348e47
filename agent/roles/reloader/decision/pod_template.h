// What a pod template takes from ConfigMaps and Secrets, and where its markers are. Pure.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/reloader/decision/policy.h"
#include "agent/roles/reloader/decision/source.h"
#include "base/kube/json_view.h"

namespace hotconf::reloader {

// The marker of the annotations strategy.
inline constexpr std::string_view kLastReloadedFrom = "reloader.stakater.com/last-reloaded-from";

struct KeySet {
  bool all = false;
  std::set<ShortDigest> names;

  bool Has(ShortDigest name) const { return all || names.contains(name); }
  bool empty() const { return !all && names.empty(); }
};

// How the containers use one source.
struct Use {
  KeySet fixed;           // Read once: variables, a subPath, or whatever an init container sees.
  KeySet live;            // Files that the kubelet keeps current.
  size_t container = 0;   // The one that gets the marker.
  bool required = false;  // No pod can start without it, or without these.
  std::set<std::string> required_keys;
};

struct Container {
  struct Variable {
    size_t index = 0;
    std::string value;
  };

  std::string name;
  bool has_env = false;
  std::map<std::string, Variable> markers;  // Those whose names start with STAKATER_.
};

struct PodTemplate {
  std::string digest;  // Of all of it.
  bool has_metadata = false;
  bool has_annotations = false;
  Annotations annotations;
  std::optional<std::string> last_reloaded_from;
  std::vector<Container> containers;  // Without the init containers.
  std::map<SourceId, Use> uses;

  // A source that is not referenced has an empty one.
  const Use& UseOf(const SourceId& source) const;
  // The variable that marks `source` on its container, or null.
  const Container::Variable* MarkerOf(const SourceId& source) const;
};

PodTemplate DecodePodTemplate(kube::JsonView pod_template, const AnnotationNames& names);

// "CONFIGMAP" or "SECRET".
std::string_view MarkerType(SourceKind kind);
// Like "STAKATER_MY_APP_CONFIGMAP".
std::string MarkerVariable(const SourceId& source);

}  // namespace hotconf::reloader
