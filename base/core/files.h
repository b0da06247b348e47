// Blocking file operations. Whatever syncs the disk belongs on a Worker, not on a loop.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/result.h"

namespace hotconf {

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;

// Owns a file descriptor; -1 is none.
class UniqueFd {
 public:
  explicit UniqueFd(int fd = -1) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.Release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

// Fails with kLimit past `max_bytes`, and with kNotFound. The error's source is `path`.
Result<std::string> ReadFile(const std::filesystem::path& path, size_t max_bytes);
Result<std::string> ReadAll(int fd, size_t max_bytes);
Result<void> WriteAll(int fd, std::string_view bytes);

// Writes a dot file beside `path`, syncs it, renames it and syncs the folder. After a failure or a
// crash at any point, `path` is whole: old or new. One writer at a time for each path.
Result<void> ReplaceFile(const std::filesystem::path& path, std::string_view bytes, mode_t mode);

// Makes `path` with `mode`, and any missing parents. An existing folder is left as it is.
Result<void> MakeFolder(const std::filesystem::path& path, mode_t mode);
Result<void> SyncFolder(const std::filesystem::path& path);
// Locks the open folder until `fd` is closed, without waiting. False if another holds the lock.
Result<bool> TryLockFolder(int fd);
// Sorted. None if the folder cannot be read.
std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder);

// Octal permissions, such as "644", "0644" or "0o644", without the set-ID and sticky bits.
std::optional<mode_t> ParseMode(std::string_view text);

}  // namespace hotconf
