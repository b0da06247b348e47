#include "agent/roles/outputs/role/in_place.h"

#include <sys/stat.h>

#include <cerrno>
#include <limits>

#include "agent/roles/outputs/folder/slot.h"

namespace hotconf::outputs {
namespace {

Result<folder::Names> NamesWritten(const folder::FolderOptions& options) {
  const Result<folder::Directory> root = folder::Directory::Open(options.path);
  if (!root.ok() && root.error().code == ErrorCode::kNotFound) return folder::Names();
  if (!root.ok()) return root.error();
  const auto slots = folder::Slot::ReadAll(*root);
  if (!slots.ok()) return slots.error();
  const auto own = slots->find(folder::Slot::For(*slots, options.writer));
  return own != slots->end() ? own->second.files : folder::Names();
}

}  // namespace

Result<folder::Files> FilesInPlace(const folder::FolderOptions& options,
                                   const folder::Files& wanted) {
  Result<folder::Names> names = NamesWritten(options);
  if (!names.ok()) return names.error();
  names->merge(folder::NamesOf(wanted));
  folder::Files files;
  for (const std::string& name : *names) {
    const std::filesystem::path path = options.path / name;
    struct stat found {};
    if (stat(path.c_str(), &found) != 0 && errno != ENOENT && errno != ENOTDIR) {
      return Error::FromErrno("cannot look at its files", errno).In(options.path.native());
    }
    if (!S_ISREG(found.st_mode)) continue;
    Result<std::string> bytes = ReadFile(path, std::numeric_limits<size_t>::max());
    if (!bytes.ok()) return bytes.error();
    files.push_back({name, MakeBytes(*std::move(bytes)), found.st_mode & ACCESSPERMS});
  }
  return files;
}

}  // namespace hotconf::outputs
