#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "config/source_object.h"

namespace hotconf::folder {

struct File {
  std::string name;  // Has passed CheckName().
  Bytes bytes;
  mode_t mode = 0644;
  std::optional<uid_t> owner;
  std::optional<gid_t> group;  // The only one that the mode's group bits are meant for.
  // If not 0, then in the place of someone else's file it has that one's mode, within these bits.
  mode_t inheritable = 0;
  bool secret = false;    // Whatever its mode.
  bool optional = false;  // If it cannot be placed, the others go on without it.
  bool link = false;      // `bytes` is its target. Only ever someone else's.
};
// Sorted by name. No name is repeated, or is a folder of another.
using Files = std::vector<File>;
using FilesPtr = std::shared_ptr<const Files>;
using Names = std::set<std::string, std::less<>>;

// Given to all that is made. An owner or group that is not set is left to the system.
struct Access {
  mode_t folder_mode = 0755;
  std::optional<uid_t> owner;
  std::optional<gid_t> group;
};

// Fails unless `name` is a path that stays within a folder, and is not one of Folder's own.
Result<void> CheckName(std::string_view name);

// Of "a/b/c": "a".
std::string TopOf(std::string_view name);
// Of "a/b/c": "a" and "a/b".
std::vector<std::string_view> FoldersOf(std::string_view name);
Names FoldersOf(const Files& files);
Names NamesOf(const Files& files);
Names TopsOf(const Names& names);
// Whether `file` has the bytes of `other`, and a mode that only takes rights away from its.
bool IsClosedCopyOf(const File& file, const File& other);
// Null if there is none.
const File* FindFile(const Files& files, std::string_view name);

}  // namespace hotconf::folder
