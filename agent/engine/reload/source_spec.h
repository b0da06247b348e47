#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/engine/rollout/schedule.h"
#include "base/document/reader.h"
#include "base/kube/selector.h"
#include "config/layer.h"
#include "watchers/file/file_source.h"
#include "watchers/kube/object_source.h"
#include "watchers/source/kind.h"

namespace hotconf {

// One item of the agent file's `sources`.
struct SourceSpec {
  ObjectKind kind = kFileKind;
  LocationPtr location;
  LayerOptions layer;
  bool optional = false;
  bool allow_empty = false;
  bool from_flags = false;           // No agent file has it, so advice must name flags.
  bool isolate = false;              // onInvalid: isolate
  bool manual = false;               // trigger: manual
  bool warns_of_collisions = false;  // onCollision: warn
  Duration settle{};
  std::optional<Selector> when;  // Of the Nodes that it applies on.
  std::optional<rollout::Schedule> rollout;

  const std::string& name() const { return layer.source; }
  bool per_node() const { return when || rollout; }
  // Whether a key belongs to the namespace that had it first.
  bool guards_keys() const {
    return !warns_of_collisions && in_cluster() != nullptr && in_cluster()->ns == "*";
  }
  // Whether it gives no entries, and that is no fault.
  bool IsAbsent(const SourceState& state) const {
    return state.missing && (optional || (allow_empty && state.keyless));
  }
  // Each is null for a source of another kind.
  const FileOptions* local() const { return LocationWith<FileOptions>::OptionsOf(location.get()); }
  const kube::ObjectSourceOptions* in_cluster() const {
    return LocationWith<kube::ObjectSourceOptions>::OptionsOf(location.get());
  }
  std::string Describe() const { return location->Describe(); }
  // Equal for two specs that would make the same layers of the same place.
  std::string Identity() const;
  // Whether the API server would send it this object.
  bool Selects(const ObjectId& id, const Labels& labels, std::string_view default_namespace) const;

  bool operator==(const SourceSpec&) const = default;
};

// Reports mistakes through `list`. Every source gets a name of its own.
std::vector<SourceSpec> ReadSources(const Reader& list, const std::filesystem::path& base);
// A `directory` source for each path that is a folder, and a `file` source for each of the rest.
std::vector<SourceSpec> SourcesAt(const std::vector<std::string>& paths);

// Why a source in this state cannot say what its content is now, if so.
std::optional<Error> ProblemOf(const SourceSpec& spec, const SourceState& state);

}  // namespace hotconf
