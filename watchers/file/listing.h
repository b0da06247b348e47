#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/core/result.h"
#include "base/document/limits.h"
#include "watchers/file/file_source.h"
#include "watchers/file/inotify.h"
#include "watchers/file/resolver.h"

namespace hotconf {

struct ListedFile : Resolved {
  Inotify::WatchId own_watch = Inotify::kNoWatch;  // Only if it can be written by another path.
  bool dangling = false;                           // It is a link that leads nowhere.
};

// The regular files of a source, not yet read. With `watch_only`, closed folders and dangling links
// too.
struct Listing {
  std::optional<Resolved> root;  // Absent if the source's path leads nowhere.
  Inotify::WatchId root_watch = Inotify::kNoWatch;
  std::map<std::string, ListedFile> files;  // By key; that of a `file` source is "".
  bool is_volume = false;                   // The folder is one, or lies in one.
  Errors errors;
};

// Whether this process lacks the right to read that file or folder.
bool IsClosed(const Resolved& file);

// Watches all that it lists. Fails only if the source's own path cannot be examined. Blocks.
Result<Listing> ListSource(const FileOptions& options, const Limits& limits, Resolver& resolver,
                           Inotify& inotify);

}  // namespace hotconf
