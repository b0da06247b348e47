#include "agent/roles/outputs/folder/directory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <utility>

#include "base/core/children.h"
#include "base/core/text.h"

namespace hotconf::folder {
namespace {

constexpr int kOpenFolder = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
// Without O_NONBLOCK, a FIFO put in a file's place would hang the open.
constexpr int kOpenFile = O_RDONLY | O_NONBLOCK | O_CLOEXEC;

bool Grant(int fd, std::optional<uid_t> owner, std::optional<gid_t> group, mode_t mode) {
  const bool owned = (!owner && !group) || fchown(fd, owner.value_or(-1), group.value_or(-1)) == 0;
  return owned && fchmod(fd, mode) == 0;
}

bool IsAbsence(int error) { return error == ENOENT || error == ENOTDIR || error == ELOOP; }

}  // namespace

Result<Directory> Directory::Open(const std::filesystem::path& path) {
  UniqueFd fd(open(path.c_str(), kOpenFolder));
  if (!fd.valid()) return Error::FromErrno("cannot open the folder", errno).In(path.native());
  return Directory(std::move(fd), path);
}

Result<Directory> Directory::Folder(std::string_view name) const {
  UniqueFd fd = OpenAt(name, kOpenFolder);
  if (!fd.valid()) return Fault("cannot open the folder", name);
  return Directory(std::move(fd), path_ / name);
}

Result<std::vector<std::string>> Directory::List() const {
  std::vector<std::string> names;
  const Result<void> listed = VisitChildren(fd(), ".", [&](const Child& child) {
    names.emplace_back(child.name);
    return true;
  });
  if (!listed.ok()) return listed.error().In(path_.native());
  return names;
}

std::vector<std::string> Directory::ListLinks() const {
  std::vector<std::string> names;
  [[maybe_unused]] const Result<void> listed = VisitChildren(fd(), ".", [&](const Child& child) {
    if (child.may_be_link) names.emplace_back(child.name);
    return true;
  });
  return names;
}

Result<FileStamp> Directory::Stamp(std::string_view name) const {
  const Place place = Locate(name);
  if (place.above < 0) return Fault("cannot open", name);
  return FileStamp::Of(place.above, place.leaf);
}

Directory::Kind Directory::KindOf(std::string_view name) const {
  const Result<FileStamp> stamp = Stamp(name);
  if (!stamp.ok()) return Kind::kAbsent;
  return S_ISDIR(stamp->mode) ? Kind::kFolder : Kind::kOther;
}

std::string Directory::LinkTarget(std::string_view name) const {
  const Place place = Locate(name);
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlinkat(place.above, place.leaf.c_str(), target.data(), target.size());
  return size < 0 ? "" : std::string(target.data(), size);
}

Result<File> Directory::Read(std::string_view name, size_t max_bytes) const {
  const UniqueFd fd = OpenAt(name, kOpenFile);
  if (!fd.valid() && errno == ELOOP && !LinkTarget(name).empty()) {
    return File{.name = std::string(name), .bytes = MakeBytes(LinkTarget(name)), .link = true};
  }
  struct stat found {};
  if (!fd.valid() || fstat(fd.get(), &found) != 0) return Fault("cannot open", name);
  if (!S_ISREG(found.st_mode)) return Error{"not a file"}.In((path_ / name).native());
  Result<std::string> bytes = ReadAll(fd.get(), max_bytes);
  if (!bytes.ok()) return bytes.error().In((path_ / name).native());
  return File{std::string(name), MakeBytes(*std::move(bytes)), found.st_mode & ACCESSPERMS,
              found.st_uid, found.st_gid};
}

bool Directory::HasBytes(const File& file) const {
  const Result<File> found = Read(file.name, file.bytes->size());
  return found.ok() && found->link == file.link && *found->bytes == *file.bytes;
}

bool Directory::IsWritable() const { return faccessat(fd(), ".", W_OK | X_OK, AT_EACCESS) == 0; }

UniqueFd Directory::Hold(std::string_view name) const { return OpenAt(name, O_PATH | O_CLOEXEC); }

Result<void> Directory::MakeFolder(std::string_view name, const Access& access) const {
  const Place place = Locate(name);
  if (place.above < 0 || mkdirat(place.above, place.leaf.c_str(), S_IRWXU) != 0) {
    return Fault("cannot make the folder", name);
  }
  const UniqueFd fd = OpenAt(name, kOpenFolder);
  struct stat made {};
  // An inherited set-group-ID bit is how a pod's fsGroup reaches the files.
  if (!fd.valid() || fstat(fd.get(), &made) != 0 ||
      !Grant(fd.get(), access.owner, access.group, access.folder_mode | (made.st_mode & S_ISGID))) {
    const Error error = Fault("cannot set the owner, group and mode", name);
    RemoveIfEmpty(name);
    return error;
  }
  return {};
}

Result<void> Directory::Create(const File& file) const {
  if (file.link) return MakeLink(file.name, *file.bytes);
  const UniqueFd fd = OpenAt(file.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC);
  if (!fd.valid()) return Fault("cannot create", file.name);
  if (!Grant(fd.get(), file.owner, file.group, file.mode)) {
    return Fault("cannot set the owner, group and mode", file.name);
  }
  if (const Result<void> written = WriteAll(fd.get(), *file.bytes); !written.ok()) {
    return written.error().In((path_ / file.name).native());
  }
  // Only starts the write, so that syncing many files afterwards waits for the disk about once.
  sync_file_range(fd.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  return {};
}

Result<void> Directory::MakeLink(std::string_view name, const std::string& target) const {
  const Place place = Locate(name);
  if (place.above >= 0 && symlinkat(target.c_str(), place.above, place.leaf.c_str()) == 0) {
    return {};
  }
  return Fault("cannot make the link", name);
}

Result<void> Directory::HardLink(std::string_view name, const Directory& other,
                                 std::string_view as) const {
  const Place from = Locate(name);
  const Place to = other.Locate(as);
  if (linkat(from.above, from.leaf.c_str(), to.above, to.leaf.c_str(), 0) == 0) return {};
  return other.Fault("cannot link", as);
}

Result<void> Directory::Move(std::string_view name, const Directory& other,
                             std::string_view as) const {
  const Place from = Locate(name);
  const Place to = other.Locate(as);
  if (from.above >= 0 && to.above >= 0 &&
      renameat(from.above, from.leaf.c_str(), to.above, to.leaf.c_str()) == 0) {
    return {};
  }
  return other.Fault(
      errno == EBUSY ? "is a mount, which needs `layout: overwrite`" : "cannot replace", as);
}

Result<void> Directory::Overwrite(const File& file, bool sync) const {
  const UniqueFd fd = OpenAt(file.name, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  struct stat found {};
  if (!fd.valid() || fstat(fd.get(), &found) != 0) return Fault("cannot open", file.name);
  const auto size = static_cast<off_t>(file.bytes->size());
  if (size > found.st_size && fallocate(fd.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
      errno != EOPNOTSUPP) {
    return Fault("cannot write", file.name);
  }
  // Neither the old bytes nor the new are ever open to more than they should be.
  const bool same = (found.st_mode & ALLPERMS) == file.mode &&
                    file.owner.value_or(found.st_uid) == found.st_uid &&
                    file.group.value_or(found.st_gid) == found.st_gid;
  if (!same && fchmod(fd.get(), S_IRUSR | S_IWUSR) != 0)
    return Fault("cannot set the mode", file.name);
  if (const Result<void> written = WriteAll(fd.get(), *file.bytes); !written.ok()) {
    return written.error().In((path_ / file.name).native());
  }
  if (ftruncate(fd.get(), size) != 0) return Fault("cannot write", file.name);
  if (!same && !Grant(fd.get(), file.owner, file.group, file.mode)) {
    return Fault("cannot set the owner, group and mode", file.name);
  }
  if (sync && fsync(fd.get()) != 0) return Fault("cannot sync", file.name);
  return {};
}

Result<void> Directory::Save(const File& file, const std::string& scratch, bool sync) const {
  File aside = file;
  aside.name = scratch;
  Result<void> done = Remove(scratch);
  if (done.ok()) done = Create(aside);
  if (done.ok() && sync) done = Sync(scratch);
  if (done.ok()) done = Move(scratch, *this, file.name);
  if (done.ok()) return sync ? Sync(".") : done;
  [[maybe_unused]] const Result<void> removed = Remove(scratch);
  if (Overwrite(file, sync).ok()) return {};
  Error error = done.error();
  error.source = (path_ / file.name).native();
  return error;
}

Result<void> Directory::Remove(std::string_view name) const {
  const Place place = Locate(name);
  if (place.above >= 0 && unlinkat(place.above, place.leaf.c_str(), 0) == 0) return {};
  if (IsAbsence(errno) || errno == EISDIR) return {};
  return Fault("cannot remove", name);
}

bool Directory::RemoveIfEmpty(std::string_view name) const {
  const Place place = Locate(name);
  return (place.above >= 0 && unlinkat(place.above, place.leaf.c_str(), AT_REMOVEDIR) == 0) ||
         IsAbsence(errno);
}

Result<void> Directory::Sync(std::string_view name) const {
  const UniqueFd fd = OpenAt(name, kOpenFile);
  if (fd.valid() && fsync(fd.get()) == 0) return {};
  return Fault("cannot sync", name);
}

Directory::Place Directory::Locate(std::string_view name) const {
  std::vector<std::string_view> parts = Split(name, '/');
  Place place{fd(), std::string(parts.back()), UniqueFd()};
  parts.pop_back();
  for (const std::string_view part : parts) {
    place.opened =
        UniqueFd(openat(place.above, std::string(part).c_str(), kOpenFolder | O_NOFOLLOW));
    place.above = place.opened.get();
    if (place.above < 0) break;
  }
  return place;
}

UniqueFd Directory::OpenAt(std::string_view name, int flags) const {
  const Place place = Locate(name);
  if (place.above < 0) return UniqueFd();
  return UniqueFd(openat(place.above, place.leaf.c_str(), flags | O_NOFOLLOW, 0));
}

Error Directory::Fault(std::string_view action, std::string_view name) const {
  const int number = errno;
  Error error = Error::FromErrno(action, number).In((path_ / name).native());
  if (IsAbsence(number)) error.code = ErrorCode::kNotFound;
  return error;
}

}  // namespace hotconf::folder
