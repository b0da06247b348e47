// What is owed to one workload, from state alone. Pure.
//
// Nothing is stored ahead of a patch. If its outcome is lost, the next decision finds a workload
// that was rolled after the change, and that is owed nothing.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/reloader/decision/facts.h"
#include "agent/roles/reloader/decision/settings.h"

namespace hotconf::reloader {

// Of one workload. Its record must fit in a ConfigMap, beside others.
inline constexpr size_t kMaxSources = 1000;

enum class Step {
  kNone,
  kPause,         // Begin a Deployment's pause, and leave the markers for its end.
  kResume,        // End a Deployment's pause.
  kEditTemplate,  // Write the markers.
  kRestartPods,   // Set a Rollout's restartAt.
  kRunJob,        // Make a Job from a CronJob.
  kReplaceJob,
};

// A source that the restart is for.
struct Cause {
  SourceId source;
  std::string mark;  // Empty if it has been deleted.
};

// For an Event. Safe to show.
struct Notice {
  enum class Kind { kBadAnnotation, kRefused, kHeld };

  Kind kind = Kind::kBadAnnotation;
  std::string text;
};

struct Plan {
  std::optional<Question> question;  // If there is one, answer it and decide again.

  std::optional<Record> record;  // To store now. Nothing if the workload needs none.
  Memo memo;
  std::vector<Notice> notices;
  // Two plans with the same notices and the same occasion tell of the same thing.
  std::string occasion;

  Step step = Step::kNone;
  std::vector<Cause> causes;       // The newest last.
  bool pause = false;              // With kPause, or in the same write as kEditTemplate.
  bool resume = false;             // With kResume, or in the same write as kEditTemplate.
  std::optional<Markers> restore;  // With kResume: those to go back to, so that no pod is replaced.
  std::string job_name;            // With kRunJob. The same until the run is on record.
  WallTime now;
  // For Complete().
  Record afterwards;
  Memo memo_afterwards;

  std::optional<WallTime> wake;  // Decide again then.
  bool waiting = false;          // For something that an edit of the workload could change.
};

// False if Decide() would have nothing to store, do or say of a workload that has no record.
bool IsOfInterest(const Workload& workload, const Settings& settings);

Plan Decide(const Facts& facts, const Settings& settings);

// A workload as the answer to its patch shows it.
struct Patched {
  std::string shape;
  Revision revision = 0;
};

struct Completion {
  Record record;
  Memo memo;
};

// What to keep once the plan's step is done. If one of the workload's sources has changed since the
// plan was made, the next decision finds out which of the two came first.
Completion Complete(const Plan& plan, const Patched& patched, bool sources_changed);

}  // namespace hotconf::reloader
