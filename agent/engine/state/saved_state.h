// What outlives the process. docs/state.md describes how it is stored.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/engine/rollout/record.h"
#include "agent/engine/state/history.h"
#include "config/layer.h"
#include "config/snapshot.h"

namespace hotconf {

// By the identity of a source: a keyed hash of all that it gives.
using SourceStamps = std::map<std::string, std::string>;

// An earlier generation that is in force in place of the sources.
struct Pin {
  uint64_t generation = 0;
  WallTime since;
  LayerPtr layer;
  SourceStamps sources;    // As they were then, so that a start can tell of an edit.
  bool overtaken = false;  // A source has been edited since.
};

struct SavedRollout {
  rollout::Record record;
  std::map<std::string, std::vector<LayerPtr>> earlier;  // The contents of record.earlier.

  bool operator==(const SavedRollout&) const = default;
};

struct SourceAddress {
  std::string place;                 // As it is shown.
  std::string hash;                  // Of the rest, keyed.
  std::vector<std::string> members;  // Likewise; see Location::Address.

  bool SameAs(const SourceAddress& other) const {
    return place == other.place &&
           (hash == other.hash ||
            std::ranges::find_first_of(members, other.members) != members.end());
  }
  bool operator==(const SourceAddress&) const = default;
};
// By the identity of each source whose place is not its whole address.
using SourceAddresses = std::map<std::string, SourceAddress>;

struct SavedState {
  uint64_t generation = 0;
  Values values;          // In force, as AllValues() gives them.
  bool has_forms = true;  // If not, it did not say what kinds and paths their files gave.
  std::map<std::string, WallTime> held_since;
  std::vector<OutputValue> output_values;
  std::string boot_id;  // Of the machine, when it was saved. Empty if unknown.
  // By the identity of the source: its layers when they last passed the verdict.
  std::map<std::string, SharedList<LayerPtr>> last_good;
  std::map<std::string, SavedRollout> rollouts;  // By the same identity.
  std::optional<SourceAddresses> addresses;      // Nothing if the state does not say.
  uint64_t moved_at = 0;  // The generations before this one are of other addresses.
  std::optional<Pin> pin;
  History history;
  bool damage_acknowledged = false;  // Of the state that has been set aside.
};

// A secret that was not stored comes back as an Entry without bytes, and as a Value with empty text
// whose hash is StandInHash().
inline bool IsUnsaved(const Entry& entry) { return !entry.bytes; }
inline bool IsUnsaved(const Value& value) { return value.unsaved; }
// Tells whether a secret is the same as before, and nothing more without `hash_key`.
inline Hash StandInHash(const Value& value, std::string_view hash_key) {
  return value.unsaved ? value.hash : Hash::FromHex(HmacSha256(hash_key, value.hash.hex())).value();
}

}  // namespace hotconf
