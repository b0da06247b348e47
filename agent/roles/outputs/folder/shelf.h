#pragma once

#include <optional>
#include <string>

#include "agent/roles/outputs/folder/directory.h"
#include "agent/roles/outputs/folder/options.h"
#include "agent/roles/outputs/folder/slot.h"

namespace hotconf::folder {

// Sets of files that lie in a folder out of its readers' way, each under a name. A set is a
// subfolder behind a link, or where there are to be no subfolders, one comment. Blocking.
class Shelf {
 public:
  // All three must outlive it.
  Shelf(const Directory& root, const Slot& slot, const FolderOptions& options)
      : root_(root), slot_(slot), options_(options) {}

  // Nothing if there is none.
  Result<std::optional<Files>> Get(const std::string& name) const;
  // Those of `files` that are not `fresh` may be hard links to the ones in `live`.
  Result<void> Put(const std::string& name, const Files& files, const Names& fresh,
                   const Directory* live) const;
  // The subfolder behind a link, if it is one of ours.
  Result<std::optional<Directory>> SetBehind(const std::string& link) const;

  // Makes a subfolder. Those of `files` that are not `fresh` are taken from `live` if it is given,
  // or else left out.
  Result<void> WriteSet(const std::string& set, const Files& files, const Names& fresh,
                        const Directory* live) const;
  void Erase(const std::string& scratch) const;

 private:
  const Directory& root_;
  const Slot& slot_;
  const FolderOptions& options_;
};

// The permissions for a file that holds all of `files`: open to nobody who could not read each.
File FileToHold(const Files& files, const Access& access);

}  // namespace hotconf::folder
