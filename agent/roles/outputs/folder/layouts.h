// How a staged set of files becomes what readers see. Blocking.
//
//   linked                                  plain, overwrite
//   ..hotconf         the manifest          ..hotconf
//   ..hotconf-1f3a/   a whole set           app.conf
//   ..data      ->    ..hotconf-1f3a        conf.d/site.conf
//   app.conf    ->    ..data/app.conf
//   conf.d      ->    ..data/conf.d
#pragma once

#include <string>
#include <vector>

#include "agent/roles/outputs/folder/directory.h"
#include "agent/roles/outputs/folder/options.h"
#include "agent/roles/outputs/folder/slot.h"
#include "base/core/result.h"

namespace hotconf::folder {

// One change of a folder.
struct Change {
  const Directory& root;
  const Slot& slot;
  const FolderOptions& options;
  const Files& files;
  const Names& differing;  // Those of `files` that are not in place as they should be.
  const std::string& set;  // The subfolder of `root` that has at least those.
  bool set_stays = false;  // It is the kept copy, which must stay whole.
  const Files& originals;  // Others' files, to be put back.
  Manifest after;          // But for its folders.
};

// Whether there is a link through ..data for each top-level name, and no other.
bool LinksAreRight(const Directory& root, const Slot& slot, const Names& names);

// What a swap leaves until its readers have been told. After a power cut without it, each file may
// be the one before, and is whole.
struct Aftermath {
  Names unsynced;                  // Folders, and "." for the root.
  std::vector<UniqueFd> replaced;  // To free a file takes longer than to rename over it.
};

struct SwapResult {
  Result<void> outcome;
  bool touched = false;  // Something that readers see may have changed.
  Aftermath left;
};

// Passes over those that are gone.
Result<void> SyncFolders(const Directory& root, const Names& folders);

// Takes over from another layout too. All that needs disk space is made before anything that
// readers see is touched. `owned` is kept as the manifest on the disk is.
SwapResult Swap(const Change& change, Manifest& owned);

}  // namespace hotconf::folder
