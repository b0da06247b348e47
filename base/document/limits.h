#pragma once

#include <cstddef>

#include "base/core/files.h"

namespace hotconf {

// Bounds on input. Each is a key under `limits` in the agent file, and a refusal names that key.
struct Limits {
  size_t entry_bytes = 32 * kMiB;     // entryBytes: one file, download or entry, as stored.
  size_t unpacked_bytes = 64 * kMiB;  // unpackedBytes: all that one object's gzips unpack to.
  size_t object_bytes = 256 * kMiB;   // objectBytes: all the files of one directory source.
  size_t entries = 200'000;           // entries: in one file, folder or object.
  size_t depth = 100;                 // depth: nesting of YAML and JSON, and of folders.
  size_t nodes = 1'000'000;           // nodes: scalars, lists and mappings in one YAML text.
  size_t alias_nodes = 200'000;       // aliasNodes: how many of those may come from aliases.
  size_t documents = 10'000;          // documents: in one YAML text.

  bool operator==(const Limits&) const = default;
};

// "`what` than the limit of N; raise limits.`key` ...".
Error OverLimit(std::string_view what, std::string_view key, size_t limit);

}  // namespace hotconf
