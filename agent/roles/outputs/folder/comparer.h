#pragma once

#include <map>
#include <string>
#include <utility>

#include "agent/roles/outputs/folder/directory.h"
#include "agent/roles/outputs/folder/file.h"
#include "base/core/stamp.h"

namespace hotconf::folder {

// Finds which files a folder does not hold as it should. One that matched last time is not read
// again while its stamp is the same. Blocking; one thread at a time.
class Comparer {
 public:
  // `hard_linked` if we link to the files ourselves. That moves their change time, so their
  // modification time must do, and an edit that sets it back shows only after Forget().
  explicit Comparer(bool hard_linked) : hard_linked_(hard_linked) {}

  Names Differing(const Directory& folder, const Files& files);
  // Makes the next comparison read every file.
  void Forget() { matches_.clear(); }

 private:
  struct Match {
    Bytes bytes;
    FileStamp stamp;
  };

  Result<FileStamp> StampOf(const Directory& folder, const File& file) const;

  const bool hard_linked_;
  std::map<std::string, Match> matches_;  // By name.
};

}  // namespace hotconf::folder
