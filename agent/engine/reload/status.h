// What the engine says of itself. Nothing here holds a secret.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/engine/rollout/decision.h"
#include "config/file_activity.h"
#include "config/snapshot.h"

namespace hotconf {

enum class ObjectState {
  kInForce,
  kHeld,  // In force but for a restart-only change.
  kRejected,
  kWaiting,  // Not yet judged, or put off.
  kPinned,   // Not read while a rollback is in force.
};
// The words of the status and the metrics, in that order.
inline constexpr std::array<std::string_view, 5> kObjectStateNames = {"inForce", "held", "rejected",
                                                                      "waiting", "pinned"};
inline std::string_view NameOf(ObjectState state) {
  return kObjectStateNames.at(static_cast<size_t>(state));
}

// An entry whose key has another object's value.
struct HiddenEntry {
  std::string key;
  ObjectId by;
  std::string edited_in;  // The version of its own object that last changed it, if that is known.
};

struct ObjectStatus {
  ObjectId id;
  std::string version;                        // The newest that the source has seen.
  ObjectState state = ObjectState::kWaiting;  // Of that version.
  std::string version_in_force;
  std::vector<HiddenEntry> hidden;  // In that version. Only of ConfigMaps and Secrets.
};

struct SourceStatus {
  enum class State {
    kLoading,
    kCurrent,
    kAbsent,    // And optional.
    kMissing,   // And required.
    kStale,     // It cannot be read.
    kExcluded,  // By `when`.
  };

  std::string name;
  ObjectKind kind = kFileKind;
  State state = State::kLoading;
  bool waiting = false;  // A change has been seen and is yet to be judged. It may be a removal.
  std::optional<Error> problem;
  Duration age{};      // How long ago its content was last known to be current.
  std::string digest;  // Of what it has in force. Empty if that holds a secret.
  std::vector<ObjectStatus> objects;
  std::vector<std::string> notes;
  std::optional<rollout::RolloutStatus> rollout;
};

inline std::string_view NameOf(SourceStatus::State state) {
  constexpr std::array kNames = {"loading", "current", "absent", "missing", "stale", "excluded"};
  return kNames.at(static_cast<size_t>(state));
}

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

// What is left out of a summary takes time that grows with the configuration.
enum class StatusDetail { kSummary, kFull };

struct EngineStatus {
  struct Pinned {
    uint64_t generation = 0;
    WallTime since;
    bool overtaken = false;  // A source has been edited since.
  };

  std::vector<std::string> waiting_for;     // What keeps the first snapshot from being made.
  Errors problems;                          // What is wrong now, apart from `last_rejection`.
  std::optional<Rejection> last_rejection;  // Until a later attempt succeeds.
  // Earlier content stands in for a source that is emptied, or required and not read.
  bool outdated = false;
  // All that the first snapshot waits for is a rollout, of a source whose saved content is not
  // whole.
  bool held_back = false;
  std::set<std::string> diverged;  // The local sources whose files are not what is in force.
  std::set<std::string> vacant;    // Those with nothing in them, as a failed writer leaves them.
  std::map<std::string, FileActivity> activity;  // Of each local source.
  ReloadCounts counts;
  std::optional<uint64_t> saved_generation;  // Nothing without a state folder.
  std::optional<Pinned> pin;

  // Not in a summary.
  Errors warnings;
  std::vector<std::string> notes;
  std::vector<SourceStatus> sources;
};

}  // namespace hotconf
