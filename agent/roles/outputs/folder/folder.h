#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/outputs/folder/comparer.h"
#include "agent/roles/outputs/folder/directory.h"
#include "agent/roles/outputs/folder/layouts.h"
#include "agent/roles/outputs/folder/options.h"
#include "agent/roles/outputs/folder/shelf.h"
#include "agent/roles/outputs/folder/slot.h"
#include "base/core/result.h"
#include "base/core/time.h"

namespace hotconf::folder {

// Makes a folder hold a set of files, and leaves the rest of it alone. Other writers may share it,
// each with files of its own. After a failure or a crash at any point each file is whole, but in
// the layout kOverwrite, and so is the set under ..data. Blocking; one thread at a time.
class Folder {
 public:
  struct Copy {
    Files files;
    bool verified = false;
  };
  // What an earlier run left.
  struct Found {
    Files files;  // Ours, as a reader sees them.
    std::optional<Copy> kept;
    std::filesystem::path record;  // Where this writer may keep one.
  };
  struct Staging {
    bool whole = false;      // Otherwise files that would not change may be left out of the set.
    bool from_copy = false;  // Uses the kept copy if that has them, which needs no room.
    bool reread = false;     // Reads even the files that seem unchanged since last time.
    // If known, every name in the folder at which something has happened since the last Stage().
    std::optional<Names> touched;
  };
  struct Staged {
    // Nothing if the files are in place already. Empty if it is Commit() that writes them, which
    // it never is with `whole`.
    std::optional<std::filesystem::path> set;
    bool in_brief = false;    // Only changed and touched files were looked at.
    bool takes_over = false;  // Someone else's files have some of the names.
    bool replaces = false;    // Some of those have other content.
    bool copy_lost = false;   // There is none as Keep() left it.
    Errors left_out;
  };
  struct Committed {
    SwapResult swap;
    Names replaced;  // Someone else's, now behind `replaced_at`.
    std::filesystem::path replaced_at;
    bool in_brief = false;   // As in Staged.
    bool used_copy = false;  // It now shares its files with the live ones, so make it anew.
  };

  explicit Folder(FolderOptions options);

  Result<Found> Survey();

  // Writes `files` aside. Drops what was staged before.
  Result<Staged> Stage(const FilesPtr& files, const Staging& how);
  // Puts what is staged in place.
  Committed Commit();
  void Discard();

  // Keeps a copy out of readers' way, in place of the last; null keeps none. A verified one, or
  // none, also makes the taking over of others' files final.
  Result<void> Keep(const Copy* copy);

  // Does what the last Commit() has left for later. Then removes replaced sets once readers have
  // had `linger` to finish with them, and whatever a crash left. True if some of that must wait
  // longer.
  bool Sweep(Duration linger);

 private:
  struct Pending {
    FilesPtr asked;   // Null if some are left out.
    std::string set;  // Empty for a rewrite, of which `files` are only those that change.
    bool set_is_copy = false;
    Files files;
    Names differing;
    Manifest after;
  };

  // Opens the folder, making it if need be: it may have been removed or replaced since last time.
  Result<void> Attach();
  Shelf shelf() const { return {*root_, slot_, options_}; }
  std::string CopyName(bool verified) const {
    return verified ? slot_.verified() : slot_.earlier();
  }
  Files WithPermissions(Files files, const Manifest& manifest) const;
  // Null if the linked layout has no set yet.
  const Directory* Live(const std::optional<Directory>& data) const;
  std::optional<Files> PlanRewrite(const Files& files, const Staging& how) const;
  Result<Staged> StageSet(const FilesPtr& files, const Staging& how);
  Result<void> Finish();
  Result<void> MakeWay(Pending& pending, Staged& staged, const Directory* live);
  std::optional<std::string> CopyWith(const Files& files, bool reread) const;
  Result<Files> SetOriginalsAside(Pending& pending, Committed& committed);
  Result<void> CarryGuests(const Pending& pending) const;
  void DropNeedlessOriginals();

  const FolderOptions options_;
  Comparer comparer_;
  std::optional<Directory> root_;
  Slot slot_;
  Manifest owned_;
  std::optional<Copy> kept_;
  std::optional<Pending> pending_;
  FilesPtr placed_;  // Those last seen to be in place, all of them, as they were asked for.
  Aftermath aftermath_;
  bool swept_ = false;  // No scratch name is out of use.
  std::map<std::string, std::chrono::steady_clock::time_point> unused_since_;
};

// The folders in which a change to one of `files` would show.
std::vector<std::filesystem::path> FoldersToWatch(const FolderOptions& options, const Files& files);

}  // namespace hotconf::folder
