#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/core/files.h"
#include "base/document/limits.h"
#include "watchers/file/contents.h"
#include "watchers/file/file_source.h"
#include "watchers/file/inotify.h"
#include "watchers/file/listing.h"
#include "watchers/source/source.h"

namespace hotconf {

// Turns looks at a path into the state of a source. One thread at a time.
class Scanner {
 public:
  struct Request {
    bool reread = false;      // Even the files that seem unchanged.
    bool unprompted = false;  // A timer asks, not an event.
  };
  struct Outcome {
    SourceState state;
    bool again = false;  // Something changed during the look.
    // Set while a change has been seen but not taken: when to look again.
    std::optional<Duration> retry_in;
    bool disturbed = false;  // As in Contents::Update.
    bool held_open = false;
    bool polling = false;
    bool failed = false;  // For a reason that may pass, and raise no event when it does.
  };

  // Without an inotify descriptor, it notes that the source must be polled.
  Scanner(FileOptions options, const Limits& limits, Result<UniqueFd> descriptor);

  // Does not block. True if the events that have come call for a look.
  bool Drain() { return inotify_.Drain(); }
  // Blocks.
  Outcome Look(Request request);

 private:
  void Take(const Listing& listing, const Contents::Reads& reads, Outcome& outcome);
  bool ArrivedWhole(const Listing& listing) const;
  void SetObject(const Listing& listing, Errors errors);
  void FaultReplacedMounts(const Listing& listing);
  void SetNotes(const Listing& listing);
  void SetFault(const Error& error);
  void NoteFruitlessLook();

  const FileOptions options_;
  const Limits limits_;
  Inotify inotify_;
  Contents contents_;
  SourceState state_;
  std::optional<Resolved> root_;  // Where the path last led.
  std::optional<SteadyTime> fruitless_since_;
  std::set<std::string> named_mounts_;  // The keys of bind mounts whose file once had a name.
};

}  // namespace hotconf
