// One try at a new configuration. Everything goes in and comes out by value, so that it can run on
// a worker, and the control loop then acts on the result.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/engine/reload/source_content.h"
#include "agent/engine/state/saved_state.h"

namespace hotconf {

// Which holds outlast a restart of hotconf.
enum class ReleasePolicy {
  kByOutput,   // Those of outputs, whose programs go on running, until the machine boots.
  kOnRestart,  // None.
  kManual,     // All.
};

struct VerdictInput {
  RulesPtr rules;
  std::vector<SourceContent> contents;
  SnapshotPtr running;
  LayerPtr pinned;                    // If not null, it is judged in place of the contents.
  bool release = false;               // Holds nothing back.
  std::vector<OutputValue> released;  // Otherwise, these are not held back.
  bool fall_back = false;             // If the current content is invalid, uses the last good.
  bool follow_issued = false;         // The same, but only to let a newly issued secret in.
  Secrecy secrecy;                    // Null unless the rules or the sources may have changed.

  // Until the first snapshot: what the process before this one left, if anything.
  std::shared_ptr<const SavedState> saved;
  uint64_t unsaved_generation = 0;  // The last that it had in force, if it could not save that.
  ReleasePolicy policy = ReleasePolicy::kByOutput;
  std::string hash_key;
};

struct VerdictOutput {
  std::vector<SourceContent> contents;
  std::vector<Origin> changed_objects;
  Errors errors;  // Of the current content.
  // Ok if there is something to publish. With `errors`, that is the last good content.
  Verdict verdict;
  std::vector<Change> changes;
  bool new_generation = false;
  uint64_t skipped = 0;  // As in Attempt.
  // The held or pinned secrets that a restart took from their sources, since they were not saved.
  std::vector<std::string> read_afresh;
};

VerdictOutput ReachVerdict(VerdictInput input);

// Whether it may run on the loop, which saves two changes of thread. That takes all of: at most 8
// KiB of plain ASCII, before and after; types that are listed as quick; and quick compilers.
bool IsSlight(const VerdictInput& input);

}  // namespace hotconf
