#include "agent/roles/outputs/folder/comparer.h"

#include <sys/stat.h>

namespace hotconf::folder {

Names Comparer::Differing(const Directory& folder, const Files& files) {
  const WallTime began = WallNow();
  auto earlier = std::exchange(matches_, {});
  Names differing;
  for (const File& file : files) {
    const Result<FileStamp> stamp = StampOf(folder, file);
    const bool plausible = stamp.ok() && stamp->mode == (S_IFREG | file.mode) &&
                           stamp->size == file.bytes->size() &&
                           stamp->owner == file.owner.value_or(stamp->owner) &&
                           stamp->group == file.group.value_or(stamp->group);
    auto known = earlier.extract(file.name);
    if (plausible && known && known.mapped().stamp == *stamp &&
        SameBytes(known.mapped().bytes, file.bytes)) {
      known.mapped().bytes = file.bytes;
      matches_.insert(matches_.end(), std::move(known));
    } else if (!plausible || !folder.HasBytes(file)) {
      differing.insert(differing.end(), file.name);
    } else if (stamp->ShowsWritesAfter(began)) {
      matches_.emplace_hint(matches_.end(), file.name, Match{file.bytes, *stamp});
    }
  }
  return differing;
}

Result<FileStamp> Comparer::StampOf(const Directory& folder, const File& file) const {
  Result<FileStamp> stamp = folder.Stamp(file.name);
  if (stamp.ok() && hard_linked_) {
    stamp->changed = stamp->modified;
    stamp->links = 0;
  }
  return stamp;
}

}  // namespace hotconf::folder
