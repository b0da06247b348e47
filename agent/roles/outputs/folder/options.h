#pragma once

#include <filesystem>

#include "agent/roles/outputs/folder/file.h"
#include "agent/roles/outputs/folder/manifest.h"

namespace hotconf::folder {

enum class Layout {
  kLinked,     // The kubelet's: all files change at once, when the link ..data does.
  kPlain,      // Real files, each replaced by a rename.
  kOverwrite,  // Real files, each written into the inode that it has.
};

struct FolderOptions {
  std::filesystem::path path;
  Layout layout = Layout::kLinked;
  Access access;
  bool sync = true;  // Files are on the disk before they are visible.
  Writer writer;
  bool verifies = false;  // It has a lasting copy of the verified files.
  bool may_undo = false;  // A change is not final until Folder::Keep() says so.
  // A record on the disk says what is in place, and a check, a probe or a restart relies on it.
  bool gated = false;

  // Otherwise nothing of hotconf's stays there but comments, which is all that some programs that
  // read a whole folder can pass over.
  bool has_own_subfolders() const { return layout == Layout::kLinked || verifies; }
};

}  // namespace hotconf::folder
