#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "base/document/limits.h"
#include "config/source_object.h"
#include "watchers/file/inotify.h"
#include "watchers/file/listing.h"

namespace hotconf {

// The last whole content of each file of a source. A read replaces it only if no writer was at work
// meanwhile. Where events cannot show that, the file must be found the same a little later.
// One thread at a time.
class Contents {
 public:
  struct File {
    Bytes bytes;
    std::string path;
    FileStamp stamp;
    bool in_volume = false;
    bool swapped_in = false;      // These bytes came with a volume, not by a write to the file.
    bool stamp_reliable = false;  // Any later write will change the stamp.
  };
  using Files = std::map<std::string, File>;
  // It changed under the reader, or a writer has it open.
  struct Busy {};
  using Reads = std::map<std::string, std::variant<Busy, File, Error>>;

  struct Update {
    Errors errors;
    // Set if any file was left as it was: when to look again, should no event come first.
    std::optional<Duration> retry_in;
    // The key of a file that a writer has had open for longer than a moment.
    std::optional<std::string> slow_write;
    bool disturbed = false;  // A file that it has is absent, or being written.
    bool held_open = false;  // A writer has had one of those open, but not for `writeTimeout`.
    std::optional<SteadyTime> rewritten;  // As in FileActivity, if one has ended.
  };

  Contents(const Inotify& inotify, const Limits& limits, const FileOptions& options)
      : inotify_(inotify),
        limits_(limits),
        confirm_delay_(options.timing.confirm_delay),
        write_timeout_(options.timing.write_timeout),
        watch_only_(options.watch_only) {}

  // Blocks. Passes over files whose stamp shows that they have not changed.
  Reads Read(const Listing& listing) const;
  // Call after draining the events that came during Read(). `whole` says that the listing is of a
  // folder that was put in place complete, so that an empty or absent file is meant.
  Update Accept(const Listing& listing, const Reads& reads, bool whole);
  // Makes the next Read() pass over nothing.
  void DistrustStamps();

  const Files& files() const { return files_; }

 private:
  struct Doubt {
    std::optional<FileStamp> stamp;  // None for a file that is absent.
    SteadyTime since;
  };
  using Doubts = std::map<std::string, Doubt>;

  const File* Find(const std::string& key) const;
  const Inotify::Write* FindWrite(const ListedFile& file) const;
  Reads::mapped_type ReadOne(const ListedFile& file, const File* known) const;
  static File Taken(std::string bytes, const ListedFile& file, const File* known,
                    const FileStamp& stamp, WallTime began);
  // `taken` are the files that this look has accepted.
  void NoteDisturbed(const Listing& listing, const Files& taken, Update& update);
  void NoteRewrite(const std::string& key, const File& read, Update& update) const;
  bool NeedsConfirming(const std::string& key, const ListedFile& listed, const File& read) const;
  bool Confirmed(const std::string& key, const std::optional<FileStamp>& stamp, Doubts& doubts,
                 Update& update) const;

  const Inotify& inotify_;
  const Limits limits_;
  const Duration confirm_delay_;
  const Duration write_timeout_;
  const bool watch_only_;
  Files files_;
  Doubts doubts_;
  std::map<std::string, SteadyTime> disturbed_;  // Since when each is absent or being written.
};

}  // namespace hotconf
