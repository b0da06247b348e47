// What each output is to hold. Made in the verdict, so whatever can be refused without running a
// command is refused before the swap. Pure; any thread.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/roles/outputs/folder/file.h"
#include "agent/roles/outputs/role/settings.h"
#include "config/compiler.h"
#include "config/snapshot.h"

namespace hotconf::outputs {

struct Content {
  folder::Files files;  // None if the output has no folder.
  std::string digest;   // Covers secrets, so it is never shown or stored.

  static Content Of(folder::Files files);
};
using ContentPtr = std::shared_ptr<const Content>;

// Rides in the snapshot.
struct Contents : Compiled {
  std::map<std::string, ContentPtr> by_output;
};

Compiler MakeCompiler(std::vector<SettingsPtr> outputs);

// An output's content at one generation.
struct Version {
  ContentPtr content;
  std::string id;  // The content's digest under the agent's key: may be stored.
  uint64_t generation = 0;
  SnapshotPtr snapshot;  // Null for files that an earlier run left.
};

}  // namespace hotconf::outputs
