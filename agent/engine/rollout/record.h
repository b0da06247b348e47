// Where a source with `rollout` stands on this node. It outlasts the process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/engine/rollout/lease_state.h"

namespace hotconf::rollout {

// Content that this node has, or has had.
struct Taken {
  std::string digest;
  WallTime seen;                     // When it was first seen.
  std::optional<WallTime> replaced;  // When the source came to have other content.
  // Those whose files it changed, or nothing if that is not known: then any may have.
  std::optional<std::vector<std::string>> outputs;
  std::string proves;         // The content that a pass would be for: the last to change any files.
  bool at_start = false;      // The program may never have run.
  bool after_sound = false;   // What it replaced had settled.
  bool amid_trouble = false;  // An output had found the content before it bad.
  bool settled = false;       // Those outputs have delivered it.
  bool passed = false;        // And one of them had evidence.
  bool finished = false;      // It has been through all waves, or needed none.

  bool on_trial() const { return !digest.empty() && !settled && !finished; }
  bool operator==(const Taken&) const = default;
};

// Content is blamed only once going back has cured the failure, or when it has failed twice.
struct Failure {
  enum class Stage { kSuspect, kToBeRetried, kHaltOwed };

  Stage stage = Stage::kSuspect;
  std::string digest;
  std::string reason;
  std::string output;
  WallTime time;
  bool joint = false;    // Another source was on trial too.
  bool muddled = false;  // There was trouble before, so a cure may be of that.

  bool operator==(const Failure&) const = default;
};

// The source's newest content.
struct Newest {
  std::string digest;
  WallTime seen;
  std::string before;              // The content that it replaced.
  std::optional<WallTime> behind;  // Since when there has always been a change waiting.
  std::vector<std::string> twins;  // Earlier contents that would have given the same files here.

  bool operator==(const Newest&) const = default;
};

struct Record {
  Taken taken;
  // What to go back to: the last to have finished, and then the last to have settled, if later.
  std::vector<Taken> earlier;
  Newest newest;
  std::optional<Failure> failure;
  std::string retrying;  // Content that this node halted jointly, and is trying singly.
  LeaseState lease;      // As last known.

  bool operator==(const Record&) const = default;
};

Json ToJson(const Record& record);
// Of either version. Throws Json::exception.
Record RecordFromJson(const Json& json);

}  // namespace hotconf::rollout
