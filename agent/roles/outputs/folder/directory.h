#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/outputs/folder/file.h"
#include "base/core/files.h"
#include "base/core/result.h"
#include "base/core/stamp.h"

namespace hotconf::folder {

// An open folder. Names may have several parts, and no link among them is ever followed, so
// nothing outside the folder can be read or changed through it. Blocking; one thread at a time.
class Directory {
 public:
  enum class Kind { kAbsent, kFolder, kOther };

  // Follows links, since the operator gave `path`.
  static Result<Directory> Open(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  int fd() const { return fd_.get(); }

  Result<Directory> Folder(std::string_view name) const;
  Result<std::vector<std::string>> List() const;
  // As many as can be read, without those that are known not to be links.
  std::vector<std::string> ListLinks() const;
  Result<FileStamp> Stamp(std::string_view name) const;
  Kind KindOf(std::string_view name) const;
  // Empty unless it is a link.
  std::string LinkTarget(std::string_view name) const;
  // Of a regular file or a link.
  Result<File> Read(std::string_view name, size_t max_bytes) const;
  bool HasBytes(const File& file) const;
  bool IsWritable() const;
  // Keeps a file's storage from being freed when it loses its name. Not valid if that fails.
  UniqueFd Hold(std::string_view name) const;

  // For each of these, the folder above must exist. What they make is never open to more than it
  // will be in the end, whatever the umask.
  Result<void> MakeFolder(std::string_view name, const Access& access) const;
  Result<void> Create(const File& file) const;
  Result<void> MakeLink(std::string_view name, const std::string& target) const;
  Result<void> HardLink(std::string_view name, const Directory& other, std::string_view as) const;
  Result<void> Move(std::string_view name, const Directory& other, std::string_view as) const;
  // Writes into the inode that is there. On a full disk, it fails before it has changed anything.
  Result<void> Overwrite(const File& file, bool sync) const;
  // Replaces a small file through `scratch`, or where there is no room for that, overwrites it.
  Result<void> Save(const File& file, const std::string& scratch, bool sync) const;

  // A file or link. It need not exist.
  Result<void> Remove(std::string_view name) const;
  // True if it is gone, or was no folder.
  bool RemoveIfEmpty(std::string_view name) const;
  // A file or folder; "." is this one.
  Result<void> Sync(std::string_view name) const;

 private:
  // The open folder above a name, and the name's last part.
  struct Place {
    int above = -1;
    std::string leaf;
    UniqueFd opened;  // Owns `above`, unless that is this folder.
  };

  Directory(UniqueFd fd, std::filesystem::path path) : fd_(std::move(fd)), path_(std::move(path)) {}
  // `above` is -1, with errno set, if there is no such folder.
  Place Locate(std::string_view name) const;
  UniqueFd OpenAt(std::string_view name, int flags) const;
  // From errno.
  Error Fault(std::string_view action, std::string_view name) const;

  UniqueFd fd_;
  std::filesystem::path path_;
};

}  // namespace hotconf::folder
