// What goes into a delivery, and what comes out of it.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "agent/roles/outputs/delivery/record.h"
#include "base/core/time.h"

namespace hotconf::delivery {

using TimePoint = std::chrono::steady_clock::time_point;
using JobId = uint64_t;

// What the folder is being worked on for, most urgent first.
enum class Purpose {
  kLook,     // To learn what an earlier run left.
  kPutBack,  // Files that the program was not to have are in place of the live ones.
  kRestore,  // The live ones are to give way to the fallback.
  kKeep,     // The copy of the fallback is not as it should be.
  kDeliver,
  kRepair,  // The live files may have been changed.
  kCheck,   // They have not passed this `check`.
};
inline constexpr size_t kPurposes = 7;

enum class Task {
  kLook,
  kStage,  // Writes `version` aside. Without a folder, there is nothing to do.
  kCheckStaged,
  kCheckInPlace,
  kProbeBefore,
  kKeep,  // Keeps a copy of `version`, or with none, no copy.
  kSwap,
  kSweep,  // Removes what is staged, and the replaced sets that have lingered enough.
  kCall,
  kRestart,
  kProbe,
  kSave,     // The record, as it is when the job starts.
  kRelease,  // Ends the holds of the newest offer.
};

struct Job {
  JobId id = 0;
  Task task = Task::kLook;
  Purpose purpose = Purpose::kDeliver;
  std::optional<Version> version;
  size_t target = 0;    // Of kCall.
  Duration timeout{};   // Of kCall and kRestart.
  std::string mark;     // Of a probe: what to look for. Empty: only health counts.
  bool reread = false;  // Of kStage: believes no file to be unchanged.
  // Of kCall and kRestart: the program would read other files than those that passed the check, so
  // the job fails unless they pass it now.
  bool check_first = false;
};

struct Work {
  std::vector<Job> start;
  std::optional<TimePoint> wake;  // When to ask again, if nothing happens before.
};

// The newest content.
struct Offer {
  Version wanted;
  // With `restart`, while keys are held for it: the same with their values as they were.
  std::optional<Version> held;
  bool rollback = false;
  // It has restart-only values that were released, so someone is about to restart the program.
  bool restart_expected = false;
  std::string withheld;  // If not empty, why it must not replace the live files.
  // It is from a rollback, and the sources' own files, which the program reads, do not have it.
  bool out_of_reach = false;
  bool watches_restart_key =
      false;  // One of its restart-only values is in a file that it only watches.
};

// Whether the sources' own files, which the program reads, have content that it is not to load.
struct Diverged {
  bool now = false;
};
// Of those files, as in FileActivity.
struct Unsettled {
  bool writing = false;
  bool pending = false;
};
// One of them was not whole for a while, and is as it was again.
struct Rewritten {
  TimePoint since;
};
// Something has happened in the folder.
struct Disturbed {};
// The operator asks for everything to be tried and looked at again.
struct Retry {};
struct Stop {};
// Of a program that hotconf runs: it is being stopped or has been started, for whatever reason.
struct Restarting {};
// It has ended, and nobody asked it to.
struct Died {
  std::string how;
};
struct Started {
  Job job;
};

// hotconf could not do the job. That says nothing of the content, or of the program.
struct Failed {
  std::string error;
  bool touched = false;  // Of kSwap: readers may have seen part of it.
};
struct Looked {
  Record record;
  std::optional<Version> found;  // Nothing without a folder.
  std::optional<Version> kept;
  bool stored = true;  // If not, the record was handed over in memory, and the disk's may be older.
};
struct Staged {
  bool differs = false;               // If not, there is nothing to swap.
  bool takes_over = false;            // Files that hotconf did not write have some of the names.
  bool replaces = false;              // Some of those have other content.
  bool copy_lost = false;             // That of the fallback.
  std::vector<std::string> left_out;  // Why, for each entry that cannot be placed.
};
struct Swapped {
  bool copy_lost = false;
};
struct Swept {
  bool more = false;
};
// Of a check, call, restart or probe.
struct Answered {
  bool ok = false;
  bool reached = true;  // There was a program to say no.
  std::string error;
  Duration pause{};  // The least wait before a failed call is made again.
};
struct Done {};
struct Finished {
  using Result = std::variant<Failed, Looked, Staged, Swapped, Swept, Answered, Done>;

  JobId job = 0;  // One that is no longer awaited is ignored.
  Result result;
};

using Event = std::variant<Offer, Diverged, Unsettled, Rewritten, Disturbed, Retry, Stop,
                           Restarting, Died, Started, Finished>;

// For the log and the history. Each is given once.
struct Notice {
  enum class Kind {
    kWritten,
    kRepaired,
    kSetback,  // Any Failed of the folder's work.
    // Evidence that content is bad. Never from a program that was unhealthy already.
    kCheckFailed,
    kVerifyFailed,
    // How that has ended.
    kRefused,
    kUndone,
    kLeftInPlace,
    kProbeNotMade,
    kAbandoned,  // `target` has run out of attempts.
  };

  Kind kind = Kind::kWritten;
  uint64_t generation = 0;
  std::string reason;
  size_t target = 0;
};

}  // namespace hotconf::delivery
