#include "watchers/file/resolver.h"

#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <system_error>

namespace hotconf {
namespace {

constexpr int kMostLinksInPath = 40;  // As for the kernel.

}  // namespace

Result<Resolver::Step> Resolver::StepAt(const std::filesystem::path& path) {
  const Result<FileStamp> stamp = FileStamp::Of(path);
  if (!stamp.ok()) return stamp.error();
  if (!S_ISLNK(stamp->mode)) return Step{.stamp = *stamp};
  std::error_code failure;
  Step step{.stamp = *stamp, .target = std::filesystem::read_symlink(path, failure)};
  if (failure) return Error::FromErrno("cannot follow the link", failure.value());
  return step;
}

Result<Resolved> Resolver::Resolve(const std::filesystem::path& folder,
                                   const std::filesystem::path& path) {
  std::deque<std::filesystem::path> names(path.begin(), path.end());
  Resolved at{.path = folder};
  for (int links = 0; !names.empty();) {
    const std::filesystem::path name = std::move(names.front());
    names.pop_front();
    const std::filesystem::path parent = at.path;
    if (name == "..") {
      at.path = parent.parent_path();
    } else if (name.is_absolute()) {
      at.path = name;
    } else if (!name.empty() && name != ".") {
      at.folder_watch = inotify_.WatchName(parent, name, /*writes=*/names.empty());
      at.path /= name;
    }
    const Result<Step> step = StepAt(at.path);
    if (!step.ok()) return step.error();
    at.stamp = step->stamp;
    if (!S_ISLNK(at.stamp.mode) && !S_ISDIR(at.stamp.mode)) {
      if (names.empty()) break;
      return Error{at.path.native() + " is not a folder", ErrorCode::kNotFound};
    }
    steps_.try_emplace(at.path.native(), *step);
    if (S_ISDIR(at.stamp.mode)) continue;
    if (++links > kMostLinksInPath) return Error{"its links lead in a circle; remove one of them"};
    at.in_volume = at.in_volume || name == kVolumeLink;
    at.path = parent;
    names.insert(names.begin(), step->target.begin(), step->target.end());
  }
  return at;
}

bool Resolver::Unmoved() const {
  return std::ranges::all_of(steps_, [](const auto& passed) {
    const Result<Step> now = StepAt(passed.first);
    return now.ok() && now->stamp.SameFile(passed.second.stamp) &&
           now->target == passed.second.target;
  });
}

}  // namespace hotconf
