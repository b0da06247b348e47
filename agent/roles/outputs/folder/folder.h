#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/outputs/folder/comparer.h"
#include "agent/roles/outputs/folder/directory.h"
#include "agent/roles/outputs/folder/file.h"
#include "agent/roles/outputs/folder/manifest.h"
#include "base/core/result.h"
#include "base/core/time.h"

namespace hotconf::folder {

enum class Layout {
  kLinked,  // The kubelet's: all files change at once, when the link ..data does.
  kPlain,   // Real files, each replaced by a rename.
};

struct FolderOptions {
  std::filesystem::path path;
  Layout layout = Layout::kLinked;
  Access access;
  bool sync = true;  // Files are on the disk before they are visible.
};

// Makes a folder hold a set of files, and leaves the rest of it alone. It is locked against other
// writers of this kind from first use. After a failure or a crash at any point each file is whole,
// and so is the set under ..data. Blocking; one thread at a time.
class Folder {
 public:
  // What an earlier run left.
  struct Found {
    bool written = false;
    std::optional<Files> kept;  // As given to Keep().
  };

  explicit Folder(FolderOptions options);

  Result<Found> Survey();

  // Writes `files` aside and returns where, or nothing if they are in place already. Unless
  // `whole`, files that would not change may be left out there. Drops what was staged before.
  Result<std::optional<std::filesystem::path>> Stage(const Files& files, bool whole);
  // Puts what is staged in place. Returns the names that it took over from someone else.
  Result<Names> Commit();
  void Discard();
  // Makes the next Stage() read even the files that seem unchanged since it last did.
  void DistrustStamps() { comparer_.Forget(); }

  // Keeps a copy of `files` out of readers' way, in place of the last. Null keeps none.
  Result<void> Keep(const Files* files);

  // Removes replaced sets once readers have had `linger` to finish with them, and whatever a crash
  // left. True if some must wait longer.
  bool Sweep(Duration linger);

 private:
  struct Staged {
    std::string set;
    Files files;
    Names differing;
    Manifest owned;
  };

  // Opens the folder, making it if need be: it may have been removed or replaced since last time.
  Result<void> Attach();
  Result<Manifest> ReadManifest() const;
  std::optional<Directory> SetBehind(std::string_view link) const;
  // Those of `files` that are not `fresh` are taken from `live` if it is given, or else left out.
  Result<void> WriteSet(const std::string& set, const Files& files, const Names& fresh,
                        const Directory* live) const;
  void Erase(const std::string& scratch) const;

  const FolderOptions options_;
  Comparer comparer_;
  std::optional<Directory> root_;
  std::optional<Staged> staged_;
  std::map<std::string, std::chrono::steady_clock::time_point> unused_since_;
};

// The folders in which a change to one of `files` would show.
std::vector<std::filesystem::path> FoldersToWatch(const FolderOptions& options, const Files& files);

}  // namespace hotconf::folder
