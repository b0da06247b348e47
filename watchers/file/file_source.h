// The `file` and `directory` sources. docs/files.md says what they promise.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/core/time.h"
#include "base/document/limits.h"
#include "base/loop/loop.h"
#include "watchers/source/kind.h"
#include "watchers/source/source.h"

namespace hotconf {

inline constexpr ObjectKind kDirectoryKind{.name = "directory", .bare = true};

// None of these delays an ordinary save. Each is a source option in the agent file, and positive.
struct FileTiming {
  // rescanInterval: between looks for changes that raise no event.
  Duration rescan_interval = std::chrono::minutes(1);
  // pollInterval: between looks while inotify cannot be used.
  Duration poll_interval = std::chrono::seconds(1);
  // confirmDelay: how long a file must stay empty or missing to be believed.
  Duration confirm_delay = std::chrono::milliseconds(500);
  // writeTimeout: how long after its last write a file that was never closed is read anyway.
  Duration write_timeout = std::chrono::seconds(30);

  bool operator==(const FileTiming&) const = default;
};

struct FileOptions {
  std::filesystem::path path;
  bool directory = false;
  bool recursive = false;
  FileTiming timing;
  bool raw = false;  // A file gives one binary entry, and not a document.
  // Another program reads it. Each entry is a digest, and no file is an error or passed over.
  bool watch_only = false;
  std::vector<std::string> skip;  // Paths within a directory that are not looked at.

  bool operator==(const FileOptions&) const = default;
};

LocationPtr FileLocationOf(FileOptions options);

// The state has one object unless the path is missing. A file is its `document`. A directory gives
// binary `entries` in order of key, with keys like "sub/a.conf"; an error about one of its files
// has that file's key. Bytes that have not changed keep their pointer. The disk is read on a
// worker.
std::unique_ptr<Source> OpenFileSource(Loop& loop, const FileOptions& options, const Limits& limits,
                                       Source::OnChange on_change);

// One look, with nothing watched afterwards. Blocks; any thread.
SourceState ReadLocalSource(const FileOptions& options, const Limits& limits);

}  // namespace hotconf
