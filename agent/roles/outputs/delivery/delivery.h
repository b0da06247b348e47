// An output's life, as one value and three functions. They do no I/O and read no clock.
//
//   offer -> stage -> check -> probe -> keep a way back -> swap -> check -> restart, call -> verify
//                       |                                            |                        |
//                    refused <------------- put back <---------------+     undone <- restore -+
//
// A start is a load, a look at the folder, and Next(). So is the start after a crash.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "agent/role/output_status.h"
#include "agent/roles/outputs/delivery/events.h"
#include "agent/roles/outputs/delivery/record.h"
#include "agent/roles/outputs/delivery/settings.h"
#include "base/core/health_window.h"

namespace hotconf::delivery {

// The failures of something that is owed, since it became so.
struct Attempts {
  int64_t failures = 0;
  TimePoint not_before;
  std::string error;  // Of the last.
};

struct Call {
  Attempts attempts;
  int doublings = 0;      // Of its timeout.
  bool refused = false;   // The program itself said no to the last.
  bool outdated = false;  // More has become owed since the call in flight began.
  uint64_t accepted_generation = 0;
};

// One version on its way into the folder.
struct Change {
  enum class Step { kStage, kCheckStaged, kCheckOld, kProbeBefore, kKeep, kSwap, kCheckInPlace };

  Purpose purpose = Purpose::kDeliver;
  Version to;
  Step step = Step::kStage;
  bool recheck = false;   // Of content that was refused.
  bool finishes = false;  // Even if newer content is offered.
  bool blurred = false;   // The watched files have moved on, so its checks are not of `to` alone.
  Staged staged;
  std::string staged_failure;
  bool healthy_before = false;
};

struct Probing {
  enum class Stage {
    kIdle,
    kEarly,   // A call still fails: the content can be found bad, but not good.
    kWindow,  // The program has been told.
    kPassed,
  };

  Stage stage = Stage::kIdle;
  HealthWindow window;
  bool brief = false;  // The program has passed with these files, so one good probe will do.
  TimePoint due;
  std::string last_failure;  // Empty if the last probe succeeded.
  bool reached = false;      // The program itself gave that failure.
  bool not_made = false;     // The last probe could not be made.
  bool failed = false;       // It has had all its time, and has not passed since.
  std::string error;         // Why the program is not known to be healthy.
};

// What is lost with the process.
struct Progress {
  enum class InPlace { kLive, kCandidate, kUnknown };
  // One more look at new files once the program has been told, for it may have read others' edits.
  enum class Review { kNone, kAfterCalls, kBegun };
  struct Running {
    Job job;
    TimePoint since;
  };

  std::optional<Offer> offer;
  bool diverged = false;
  bool writing = false;
  std::optional<TimePoint> pending_since;
  bool repeated = false;  // For this offer, a Rewritten has had something done again.
  bool stopping = false;
  std::vector<Running> running;
  JobId last_job = 0;
  std::optional<Record> saved;   // The last that a save was started for.
  std::optional<Record> stored;  // The last whose save has ended.

  bool looked = false;
  bool retry_asked = false;  // Before that, and so before the record was known.
  bool fresh = false;        // Nothing was there, and the first content has yet to be placed.
  bool starting = true;      // The files that were found may be about to be replaced.
  bool originals = false;    // Files that hotconf did not write have the offer's names.
  InPlace in_place = InPlace::kLive;
  std::optional<Change> change;
  int superseded = 0;  // Changes in a row that gave way to a newer one.
  std::array<Attempts, kPurposes> setbacks;
  std::vector<std::string> left_out;
  std::optional<Version> kept;  // What the folder has a copy of.
  bool unconfirmed = false;     // Nothing is claimed until the folder has been compared.
  std::optional<TimePoint> glance_at;
  Review review = Review::kNone;
  TimePoint reread_at;
  TimePoint checked_until;  // When the latest check ended.
  std::optional<TimePoint> recheck_at;
  std::optional<TimePoint> sweep_at;

  std::vector<Call> calls;
  TimePoint called_until;  // When the latest call or restart ended.
  TimePoint quiet_at;
  TimePoint gather_until;
  TimePoint gather_limit;
  Call restart;
  Attempts release;
  Probing probing;
  // Each change starts the probing anew, so steady edits would hide a program that stays ill.
  std::optional<TimePoint> ill_since;
  std::string lasting_illness;
  bool restart_expected = false;  // As in the Offer, until `verify` has passed.
  std::string harmful;  // The id of content that has made the program ill, and could not be undone.
  uint64_t acknowledged = 0;
};

struct Delivery {
  explicit Delivery(Settings given);

  Settings settings;
  Record record;
  Progress progress;
};

// Takes in a fact. An Offer must wait until the folder has been looked at.
std::vector<Notice> Apply(Delivery& delivery, const Event& event, TimePoint now);

// What is owed, from state alone. Each job is to be applied as Started before this is asked again,
// and is to be cancelled once it is no longer awaited.
Work Next(const Delivery& delivery, TimePoint now);
bool Awaits(const Delivery& delivery, JobId job);

// The only place that may say "delivered". Leaves out the name and the counts.
OutputStatus StatusOf(const Delivery& delivery);

// Whether to stop now would cut a call short, or leave files in place that should not be.
bool Busy(const Delivery& delivery);

}  // namespace hotconf::delivery
