#include "base/core/stamp.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>

namespace hotconf {
namespace {

// The coarsest clock of any file system: two writes closer than this can leave one stamp.
constexpr std::chrono::seconds kStampResolution{2};

WallTime ToWallTime(const statx_timestamp& time) {
  constexpr int64_t kClockRange = 9'000'000'000;  // Seconds; `touch -d` can set far more.
  return WallTime(std::chrono::seconds(std::clamp<int64_t>(time.tv_sec, 0, kClockRange)) +
                  std::chrono::nanoseconds(time.tv_nsec));
}

Result<FileStamp> StampAt(int fd, const char* path, int flags) {
  struct statx info {};
  if (statx(fd, path, flags, STATX_BASIC_STATS, &info) != 0) {
    return Error::FromErrno("cannot open", errno);
  }
  return FileStamp{.device = makedev(info.stx_dev_major, info.stx_dev_minor),
                   .inode = info.stx_ino,
                   .mode = info.stx_mode,
                   .owner = info.stx_uid,
                   .group = info.stx_gid,
                   .links = info.stx_nlink,
                   .size = info.stx_size,
                   .modified = ToWallTime(info.stx_mtime),
                   .changed = ToWallTime(info.stx_ctime),
                   .mount_point = (info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0};
}

}  // namespace

Result<FileStamp> FileStamp::Of(int base, const std::string& path) {
  return StampAt(base, path.c_str(), AT_SYMLINK_NOFOLLOW);
}

Result<FileStamp> FileStamp::Of(int fd) { return StampAt(fd, "", AT_EMPTY_PATH); }

bool FileStamp::ShowsWritesAfter(WallTime time) const { return changed + kStampResolution < time; }

}  // namespace hotconf
