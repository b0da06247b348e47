#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/core/stamp.h"
#include "watchers/file/inotify.h"

namespace hotconf {

// The link that the kubelet moves to replace all the files of a volume at once.
inline constexpr const char* kVolumeLink = "..data";

// Paths are plain text here: a look makes and copies many, and std::filesystem::path allocates for
// each name in each.
struct Resolved {
  std::string path;  // Absolute, with no link in it.
  FileStamp stamp;
  Inotify::WatchId folder_watch = Inotify::kNoWatch;
  bool in_volume = false;  // The way led through a kVolumeLink.

  std::string_view name() const { return std::string_view(path).substr(path.rfind('/') + 1); }
};

// Follows paths a name at a time for one look, watching each name before it looks at it, so that
// whatever would make a path lead elsewhere, or somewhere at last, raises an event.
class Resolver {
 public:
  explicit Resolver(Inotify& inotify) : inotify_(inotify) {}

  // A relative `path` starts at `folder`, which has no link in it. Fails with kNotFound if there is
  // nothing there, and with kInvalid for a cycle of links.
  Result<Resolved> Resolve(const std::string& folder, std::string_view path);

  // Whether every link and folder that was passed through is still in its place. If so, what was
  // read on the way belongs together.
  bool Unmoved() const;

 private:
  struct Step {
    FileStamp stamp;
    std::string target;  // Of a link.
  };
  static Result<Step> StepAt(const std::string& path);

  Inotify& inotify_;
  std::map<std::string, Step> steps_;  // By path, as first seen.
};

}  // namespace hotconf
