#include "watchers/file/resolver.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <vector>

#include "base/core/text.h"

namespace hotconf {
namespace {

constexpr int kMostLinksInPath = 40;  // As for the kernel.

// Makes the names in `path` the next to be taken from the back of `names`. Returns where they
// start.
std::string PushNames(const std::string& folder, std::string_view path,
                      std::vector<std::string>& names) {
  const std::vector<std::string_view> parts = Split(path, '/');
  names.insert(names.end(), parts.rbegin(), parts.rend());
  return path.starts_with('/') ? "/" : folder;
}

}  // namespace

Result<Resolver::Step> Resolver::StepAt(const std::string& path) {
  const Result<FileStamp> stamp = FileStamp::Of(AT_FDCWD, path);
  if (!stamp.ok()) return stamp.error();
  if (!S_ISLNK(stamp->mode)) return Step{.stamp = *stamp};
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  if (size < 0) return Error::FromErrno("cannot follow the link", errno);
  return Step{.stamp = *stamp, .target = std::string(target.data(), size)};
}

Result<Resolved> Resolver::Resolve(const std::string& folder, std::string_view path) {
  std::vector<std::string> names;
  Resolved at{.path = PushNames(folder, path, names)};
  for (int links = 0; !names.empty();) {
    const std::string name = std::move(names.back());
    names.pop_back();
    const std::string parent = at.path;
    if (name == "..") {
      at.path.resize(std::max<size_t>(parent.rfind('/'), 1));
    } else if (!name.empty() && name != ".") {
      at.folder_watch = inotify_.WatchName(parent, name, /*writes=*/names.empty());
      at.path.append(parent == "/" ? "" : "/").append(name);
    } else if (!names.empty()) {
      continue;
    }
    const Result<Step> step = StepAt(at.path);
    if (!step.ok()) return step.error();
    at.stamp = step->stamp;
    if (!S_ISLNK(at.stamp.mode) && !S_ISDIR(at.stamp.mode)) {
      if (names.empty()) break;
      return Error{at.path + " is not a folder", ErrorCode::kNotFound};
    }
    steps_.try_emplace(at.path, *step);
    if (S_ISDIR(at.stamp.mode)) continue;
    if (++links > kMostLinksInPath) return Error{"its links lead in a circle; remove one of them"};
    at.in_volume = at.in_volume || name == kVolumeLink;
    at.path = PushNames(parent, step->target, names);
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
