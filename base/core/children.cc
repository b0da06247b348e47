#include "base/core/children.h"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <cerrno>

#include "base/core/files.h"

namespace hotconf {

Result<void> VisitChildren(int base, const char* path,
                           const std::function<bool(const Child&)>& visit) {
  const UniqueFd folder(openat(base, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder.valid()) return Error::FromErrno("cannot list", errno);
  alignas(dirent64) std::array<char, 8 * kKiB> records;
  while (true) {
    const ssize_t size = getdents64(folder.get(), records.data(), records.size());
    if (size < 0) return Error::FromErrno("cannot list", errno);
    if (size == 0) return {};
    for (ssize_t at = 0; at < size;) {
      const auto* record = reinterpret_cast<const dirent64*>(records.data() + at);
      at += record->d_reclen;
      const Child child{record->d_name, record->d_type == DT_LNK || record->d_type == DT_UNKNOWN};
      if (child.name != "." && child.name != ".." && !visit(child)) return {};
    }
  }
}

}  // namespace hotconf
