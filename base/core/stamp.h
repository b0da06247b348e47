#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "base/core/result.h"
#include "base/core/time.h"

namespace hotconf {

// What the file system says of a file. A write changes it, unless the clock has not ticked since
// the last change.
struct FileStamp {
  dev_t device = 0;
  uint64_t inode = 0;
  mode_t mode = 0;
  uid_t owner = 0;
  gid_t group = 0;
  uint32_t links = 0;
  uint64_t size = 0;
  WallTime modified;
  WallTime changed;
  bool mount_point = false;

  // Of a link itself, not of its target. A relative `path` starts at the open folder `base`, or
  // AT_FDCWD.
  static Result<FileStamp> Of(int base, const std::string& path);
  static Result<FileStamp> Of(int fd);

  // Whether any write after `time` is sure to leave another stamp.
  bool ShowsWritesAfter(WallTime time) const;
  bool SameFile(const FileStamp& other) const {
    return device == other.device && inode == other.inode;
  }
  bool operator==(const FileStamp&) const = default;
};

}  // namespace hotconf
