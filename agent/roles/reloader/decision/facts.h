// All that a decision about one workload rests on.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "agent/roles/reloader/decision/reading.h"
#include "agent/roles/reloader/decision/record.h"
#include "agent/roles/reloader/decision/source.h"
#include "agent/roles/reloader/decision/workload.h"

namespace hotconf::reloader {

// Some facts cost a request, so a decision asks for them if it needs them, and is then made again.

// What was the workload like at that revision? Workloads cannot be watched, and their timestamps
// are too coarse to tell whether one came before a change of a source or after it.
struct PastQuestion {
  Revision revision = 0;
};

// What does the workload's schema make of a source?
struct ReadingQuestion {
  SourceId source;
  std::optional<ShortDigest> digest;  // Of the content that is meant. Without one, whatever it has.
  Revision revision = 0;              // At which it had that content. Zero for now.

  auto operator<=>(const ReadingQuestion&) const = default;
};

using Question = std::variant<PastQuestion, ReadingQuestion>;

struct Answers {
  // Nothing if it did not exist. An error if the API server no longer knows.
  std::map<Revision, Result<std::optional<Workload>>> pasts;
  // A source that does not exist reads as an empty one.
  std::map<ReadingQuestion, Result<Reading>> readings;
};

struct SourceFacts {
  enum class Sight {
    kWatched,
    kLost,     // The watch is broken, so nothing can be said of it for now.
    kIgnored,  // Its kind is not read at all.
  };

  SourceId id;
  Sight sight = Sight::kWatched;
  History history;
};

// What lasts from one decision to the next within a process.
struct Memo {
  Serial seen = 0;  // The workload has been looked at since that change.
  std::optional<WallTime> owed_since;
  // Its pods were last replaced no later than this. The watch may bring an earlier change after.
  Revision rolled_by = 0;
  // The restart that is owed has had its pause: another hand ended that, or the write failed.
  bool pause_spent = false;
};

struct Facts {
  const Workload& workload;
  const Record* record = nullptr;
  Memo memo;
  bool selected = true;  // Its namespace is.
  // Those that it references or names, or that its record has.
  std::vector<SourceFacts> sources;
  const Answers& answers;
  Serial listed = 0;  // The newest change when the list that had the workload began.
  Serial serial = 0;  // The newest now.
  WallTime now;
};

}  // namespace hotconf::reloader
