// libuv's own file watcher reports neither the close of a written file nor lost events, and a
// reader that must never see half a file needs both.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/core/files.h"
#include "base/core/result.h"
#include "watchers/file/file_source.h"

struct inotify_event;

namespace hotconf {

// The watches of one source, and what their events say about writers. Each look asks again for
// every watch that it needs, before it reads what the watch covers; the rest are then dropped.
// One thread at a time.
class Inotify {
 public:
  using WatchId = int;
  static constexpr WatchId kNoWatch = -1;

  // A file that was created or written to.
  struct Write {
    SteadyTime began;
    SteadyTime latest;
    bool has_data = false;  // Without any, it may be a new hard link, which nobody will close.
    bool open = false;
  };

  static Result<UniqueFd> OpenDescriptor();
  // With an error in place of a descriptor, nothing is watched and problem() says why.
  Inotify(Result<UniqueFd> descriptor, const FileOptions& options);

  // Takes in the events queued so far, without blocking. True if any calls for a look.
  bool Drain();

  // `unprompted`: no event led to this look, so whatever it finds changed was changed unseen.
  void BeginLook(bool unprompted);
  // What a look that is not `kept` learnt of missed events carries over to the next.
  void EndLook(bool kept);

  // For `name` coming and going in `folder`, and with `writes` also for its content.
  WatchId WatchName(const std::string& folder, const std::string& name, bool writes);
  // The same for every name that a directory source would read.
  WatchId WatchFolder(const std::string& folder);
  // For writes that reach the file by another path. They are reported under the name "".
  WatchId WatchFile(const std::string& file);

  // The write that was unfinished at some time since BeginLook(), or null.
  const Write* FindWrite(WatchId id, std::string_view name) const;
  // Whether a write under this watch could have begun with no event seen.
  bool MayHaveMissed(WatchId id) const;
  // Why events alone cannot be relied on, as of the latest look.
  const std::optional<std::string>& problem() const { return problem_; }

 private:
  struct Watch {
    std::set<std::string, std::less<>> names;
    std::map<std::string, Write, std::less<>> writes;
    uint32_t mask = 0;  // What this look has asked for.
    bool every_name = false;
    bool is_new = true;
  };
  struct Gaps {
    bool everywhere = false;
    bool in_new_watches = false;  // A folder was made, and may have been filled before our watch.
  };

  WatchId Add(const std::string& path, uint32_t mask);
  bool Skips(std::string_view name) const;
  bool Apply(const inotify_event& event, std::string_view name);

  UniqueFd fd_;
  FileTiming timing_;
  bool watch_only_;
  std::optional<std::string> problem_;
  std::map<WatchId, Watch> watches_;
  std::map<std::string, WatchId> added_;  // By path, in this look.
  Gaps earlier_gaps_;                     // From before BeginLook().
  Gaps gaps_;                             // Since then.
};

}  // namespace hotconf
