// What is kept of a ConfigMap or Secret: digests, and never its keys or values. Pure.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/reloader/decision/settings.h"
#include "base/kube/json_view.h"

namespace hotconf::reloader {

// The label of the ConfigMaps that hold a reloader's state. They are nobody's source.
inline constexpr std::string_view kStateLabel = "hotconf/reloader-state";

enum class SourceKind { kConfigMap, kSecret };
inline constexpr std::array kSourceKinds = {SourceKind::kConfigMap, SourceKind::kSecret};

std::string_view NameOf(SourceKind kind);      // "ConfigMap"
std::string_view ResourceOf(SourceKind kind);  // "configmaps"

// Within one namespace.
struct SourceId {
  SourceKind kind = SourceKind::kConfigMap;
  std::string name;

  std::string ToString() const;  // "ConfigMap app"
  auto operator<=>(const SourceId&) const = default;
};

// A resourceVersion, which is etcd's revision. Zero if it is not a number.
using Revision = uint64_t;
Revision RevisionOf(kube::JsonView metadata);
// When a manager last wrote an object whose fields include that one, in whole seconds. The status
// and the scale do not count. With no `field`, any manager does.
std::optional<WallTime> LastEdit(kube::JsonView metadata,
                                 std::initializer_list<std::string_view> field = {});

// Not keyed, so it stays in memory.
using ShortDigest = uint64_t;
ShortDigest ShortDigestOf(std::string_view text);

struct Content {
  struct Key {
    ShortDigest name = 0;
    ShortDigest value = 0;

    auto operator<=>(const Key&) const = default;
  };

  std::string uid;
  Revision revision = 0;
  WallTime created;
  std::optional<WallTime> edited;  // Its data was last written no later than this.
  bool ignored = false;
  bool matches = false;  // It offers itself to the workloads that search.
  bool is_state = false;
  std::vector<Key> keys;   // Sorted.
  ShortDigest digest = 0;  // Of `keys`.
  // What a restart writes into the pod template. Of a ConfigMap it is Reloader's SHA-1. Of a Secret
  // it stands for the version, and owes nothing to the data.
  std::string mark;

  bool Has(std::string_view key) const;
  // Whether the two are alike to every workload.
  bool SameAs(const Content& other) const;
};
using ContentPtr = std::shared_ptr<const Content>;

Content DecodeContent(SourceKind kind, kube::JsonView object, const AnnotationNames& names);
// The mark of a source that has been deleted.
std::string DeletionMark();

// Counts the changes that this process has seen, in all sources.
using Serial = uint64_t;

struct Version {
  ContentPtr content;   // Null if the source was not there, or if `unseen`.
  bool unseen = false;  // It came and went while no reloader was watching.
  Serial serial = 0;
  WallTime noticed;
};

struct History {
  // Oldest first, and never empty. The last is the present one. The first was in force when the
  // namespace's workloads were last all looked at.
  std::vector<Version> versions;
  ContentPtr departed;  // What it held before it was last deleted, if that is remembered.

  const Version& present() const { return versions.back(); }
  void Add(Version version);
  // Forgets the versions that had been replaced by then.
  void Trim(Serial serial);
};

}  // namespace hotconf::reloader
