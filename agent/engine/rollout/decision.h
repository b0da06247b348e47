// One node's part in the rollout of one source, as three functions. They do no I/O and read no
// clock.
//
//   newest -> wave, passes -> taken, on trial -> settled, a pass -> finished, the last good content
//                                   |
//                                failure -> go back -> cured: a halt
//                                                   -> not cured: tried once more
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/engine/rollout/record.h"
#include "agent/engine/rollout/schedule.h"
#include "config/output_finding.h"

namespace hotconf::rollout {

// Asks for the newest revision of the source, whatever its name.
inline constexpr std::string_view kAnyRevision = "*";

// What taking the newest content would do here.
struct Effect {
  bool valid = true;
  std::vector<std::string> outputs;  // Those whose files would change.
  std::string files;                 // Equal for equal files. Covers secrets, so it is not stored.
};

// The answer to Decision::fetch.
struct Fetched {
  enum class Outcome { kFound, kMissing, kForbidden, kUnreachable };

  std::string revision;
  Outcome outcome = Outcome::kMissing;
  std::string digest;
};

struct Facts {
  enum class Access { kReading, kRead, kUnreadable, kForbidden };

  WallTime now;
  std::string source;
  std::string node;
  Schedule schedule;
  std::optional<size_t> wave;  // Nothing while the Node's labels are not known.
  Duration grace{};
  size_t revisions = 0;  // How many are kept.

  Access access = Access::kReading;
  LeaseState lease;       // If it has been read.
  bool can_write = true;  // False while writing it fails.

  std::string newest;        // Empty while the source has no content.
  std::string newest_in_v1;  // The digest that version 1 of the records gives it, if another.
  std::optional<Effect> effect;
  std::set<std::string> at_hand;  // The contents that could be put in force.
  bool in_force = false;          // Some content has been, in this process.
  bool vouched = false;           // The newest is in force already, under other options.
  bool has_revisions = false;     // Content of this kind does.
  std::string revision;           // The name that the content taken would have as one.
  std::optional<Fetched> fetched;

  std::vector<OutputFinding> outputs;
  bool pinned = false;  // They are of a rollback.
  bool others_on_trial = false;
  // Another source has no content to start with, so this one's could not be tried yet. Where both
  // lack it, claims are made in their order, or two new pods could each hold one that the other
  // waits for.
  bool waits_for_another = false;
};

// What is lost with the process.
struct Memory {
  bool outage = false;
  WallTime trusted_from;                 // Before this, a halt may still be on its way.
  std::optional<WallTime> lost_since;    // The Lease has been deleted, and is not yet as it was.
  std::string files;                     // Of the last Effect that changed any,
  std::string files_of;                  // its content,
  std::vector<std::string> twins;        // and the twins of that.
  std::optional<std::string> promotion;  // The last that was seen.
  bool troubled = false;                 // An output has found the content in force bad.
};

struct RolloutStatus {
  // All but the first are of content that this node has not taken.
  enum class State {
    kCurrent,
    kWaiting,
    kBlocked,  // The Lease or the Node cannot be read.
    kHalted,
    kDue,     // And so being judged, or rejected.
    kFailed,  // Here, and not halted yet.
    kUndone,  // By the operator.
  };

  State state = State::kCurrent;
  std::string digest;  // Of the newest content.
  std::string in_force;
  std::optional<size_t> wave;  // This node's, from 1.
  std::optional<WallTime> due;
  std::optional<halt::Halt> halt;  // Of `digest`, even if this node has it.
  bool overdue = false;            // Its wave is due, or long behind, and it still has to wait.
  std::string note;                // For people. Empty if there is nothing to say.
  Errors problems;
};

// The word of the status and the metrics.
std::string_view NameOf(RolloutStatus::State state);

struct Decision {
  enum class Leave { kNo, kIfFilesStay, kYes };

  Leave leave = Leave::kNo;  // To take the newest content.
  std::string keep;          // What is to be in force otherwise. Empty if nothing can be.
  std::string fetch;         // A revision that is wanted.
  bool looking = false;      // It has nothing, and has yet to learn what it may have.
  bool retry = false;        // The outputs are to try again what they have rejected.
  bool on_trial = false;     // A failure now could be this source's doing.
  std::optional<WallTime> wake;
  RolloutStatus status;

  bool lacks_content() const { return keep.empty() && leave == Leave::kNo; }
};

struct Node {
  Record record;
  Memory memory;
};

// Takes in the facts, and says what is to be in force.
Decision Decide(Node& node, const Facts& facts);

// `digest` has passed the verdict and is in force. `effect` is that of the change, if it is known.
void Took(Node& node, const Facts& facts, const std::string& digest,
          const std::optional<Effect>& effect);

// Adds to `stored` all that this node owes the fleet. `node` is as Decide() left it.
void Amend(LeaseState& stored, const Node& node, const Facts& facts);

}  // namespace hotconf::rollout
