// What a source hands over: bytes as they are stored, not yet unpacked or parsed.
#pragma once

#include <sys/types.h>

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/core/time.h"
#include "config/form.h"

namespace hotconf {

// Immutable, so that layers, snapshots and history share one copy.
using Bytes = std::shared_ptr<const std::string>;
inline Bytes MakeBytes(std::string bytes) {
  return std::make_shared<const std::string>(std::move(bytes));
}

inline bool SameBytes(const Bytes& a, const Bytes& b) { return a == b || (a && b && *a == *b); }

// Each kind of source defines its own, as a constant.
struct ObjectKind {
  std::string_view name;  // The agent file's word for it, such as "configMap".
  bool bare = false;      // An object's name is enough to show it by, as a path or a URL is.
  bool secret = false;    // All that such an object holds is.

  auto operator<=>(const ObjectKind&) const = default;
};

// Those that this layer has to know: a file may hold manifests of the other two.
inline constexpr ObjectKind kFileKind{.name = "file", .bare = true};
inline constexpr ObjectKind kConfigMapKind{.name = "configMap"};
inline constexpr ObjectKind kSecretKind{.name = "secret", .secret = true};

struct ObjectId {
  ObjectKind kind = kFileKind;
  std::string ns;    // Kubernetes objects only.
  std::string name;  // The path, object name, variable prefix, or URL without user and query.

  // The bare path or URL, or like "configMap default/app".
  std::string ToString() const;
  auto operator<=>(const ObjectId&) const = default;
};

// Who could read some content where it came from, beside its owner.
struct Readers {
  bool everyone = true;
  std::optional<gid_t> group;  // If not everyone: the one group that could.

  bool operator==(const Readers&) const = default;
};
inline constexpr Readers kOwnerOnly{.everyone = false};

// Those who are among both.
Readers CommonReaders(const Readers& a, const Readers& b);

struct RawEntry {
  std::string key;
  Bytes bytes;
  // A file in a folder, or from binaryData or a Secret: unpacked if the key ends in ".gz", and
  // applied after the entries that are not.
  bool binary = false;
  int line = 0;              // Where its text starts, if it was read from a larger file.
  Readers readers;           // Those of its object narrow them.
  bool truncatable = false;  // If it is empty, a writer that failed may have left it so.
  Form form;
  uint64_t revision = 0;  // At which a store last wrote it. Every reader sees the same. 0 if none.
};

// One file, folder, ConfigMap, Secret, download or set of variables.
struct SourceObject {
  ObjectId id;
  std::string uid;      // Kubernetes objects only.
  std::string version;  // The resourceVersion or ETag, if there is one.
  std::map<std::string, std::string> annotations;

  // One or the other: named entries, or a document to flatten, which is first unpacked if
  // `id.name` ends in ".gz".
  std::vector<RawEntry> entries;
  Bytes document;
  Readers readers;
  // If it has no text or no entries, a writer that failed may have left it so. That is not true of
  // what changes in one step, as a Kubernetes object does.
  bool truncatable = false;
  // It was made for this agent and will end, as a certificate or a lease does. So only the newest
  // is of use.
  bool issued = false;

  // What makes it invalid however it is parsed, such as a file past the size limit.
  Errors errors;
  std::optional<WallTime> created;  // Of a Kubernetes object that has been stored.
};

}  // namespace hotconf
