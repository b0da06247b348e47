#include "base/core/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>

#include "base/core/text.h"

namespace hotconf {
namespace {

Result<void> WriteNewFile(const std::filesystem::path& path, std::string_view bytes, mode_t mode) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file.valid()) return Error::FromErrno("cannot create", errno);
  if (Result<void> written = WriteAll(file.get(), bytes); !written.ok()) return written;
  if (fchmod(file.get(), mode) != 0 || fsync(file.get()) != 0) {
    return Error::FromErrno("cannot write", errno);
  }
  return {};
}

}  // namespace

UniqueFd::~UniqueFd() {
  if (valid()) close(fd_);
}

Result<std::string> ReadFile(const std::filesystem::path& path, size_t max_bytes) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return Error::FromErrno("cannot open", errno).In(path.native());
  Result<std::string> bytes = ReadAll(file.get(), max_bytes);
  if (!bytes.ok()) return bytes.error().In(path.native());
  return bytes;
}

Result<std::string> ReadAll(int fd, size_t max_bytes) {
  std::string bytes;
  std::array<char, 32 * kKiB> chunk;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, chunk.data(), chunk.size()));
    if (count < 0) return Error::FromErrno("cannot read", errno);
    if (count == 0) return bytes;
    if (bytes.size() + count > max_bytes) {
      return Error{fmt::format("larger than the limit of {} bytes", max_bytes), ErrorCode::kLimit};
    }
    bytes.append(chunk.data(), count);
  }
}

Result<void> WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return Error::FromErrno("cannot write", errno);
    bytes.remove_prefix(count);
  }
  return {};
}

Result<void> ReplaceFile(const std::filesystem::path& path, std::string_view bytes, mode_t mode) {
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const std::filesystem::path staged = folder / ("." + path.filename().native() + ".new");
  unlink(staged.c_str());  // A crash may have left one.
  Result<void> done = WriteNewFile(staged, bytes, mode);
  if (done.ok() && rename(staged.c_str(), path.c_str()) != 0) {
    done = Error::FromErrno("cannot replace", errno);
  }
  if (done.ok()) return SyncFolder(folder);
  unlink(staged.c_str());
  return done.error().In(path.native());
}

Result<void> MakeFolder(const std::filesystem::path& path, mode_t mode) {
  const std::filesystem::path folder = path.has_filename() ? path : path.parent_path();
  std::error_code unused;  // If a parent cannot be made, mkdir() says why.
  std::filesystem::create_directories(folder.parent_path(), unused);
  if (mkdir(folder.c_str(), mode) == 0 || errno == EEXIST) return {};
  return Error::FromErrno("cannot make the folder", errno).In(path.native());
}

Result<void> SyncFolder(const std::filesystem::path& path) {
  const UniqueFd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.valid() && fsync(folder.get()) == 0) return {};
  return Error::FromErrno("cannot sync", errno).In(path.native());
}

Result<bool> TryLockFolder(int fd) {
  if (flock(fd, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  return Error::FromErrno("cannot lock", errno);
}

std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    paths.push_back(at->path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::optional<mode_t> ParseMode(std::string_view text) {
  text = Trim(text);
  if (text.starts_with("0o")) text.remove_prefix(2);
  mode_t mode = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), mode, 8);
  if (status != std::errc() || end != text.end() || mode > ACCESSPERMS) return std::nullopt;
  return mode;
}

}  // namespace hotconf
