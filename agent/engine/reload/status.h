// What the engine says of itself. Nothing here holds a secret.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/engine/rollout/pacer.h"
#include "config/snapshot.h"

namespace hotconf {

struct ObjectStatus {
  ObjectId id;
  std::string version;  // The newest that the source has seen.
  // Of that version: "inForce", "held" (in force but for a restart-only change), "rejected",
  // "waiting" (not yet judged, or put off) or "pinned" (not read while a rollback is in force).
  std::string_view state;
  std::string version_in_force;
};

struct SourceStatus {
  std::string name;
  ObjectKind kind = ObjectKind::kFile;
  // "loading", "current", "absent" (optional), "missing" (required), "stale" (cannot be read) or
  // "excluded" (by `when`).
  std::string_view state;
  std::optional<Error> problem;
  Duration age{};      // How long ago its content was last known to be current.
  std::string digest;  // Of what it has in force. Empty if that holds a secret.
  std::vector<ObjectStatus> objects;
  std::vector<std::string> notes;
  std::optional<rollout::RolloutStatus> rollout;
};

struct Rejection {
  WallTime time;
  Errors errors;
};

struct ReloadCounts {
  uint64_t applied = 0;
  uint64_t held = 0;
  uint64_t unchanged = 0;
  uint64_t rejected = 0;
  WallTime last_success;
};

}  // namespace hotconf
