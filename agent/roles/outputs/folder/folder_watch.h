#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "agent/roles/outputs/folder/file.h"
#include "base/loop/loop.h"

struct uv_fs_event_s;

namespace hotconf::folder {

// A hint that something in or below a folder has changed, and where. Events can be lost, and a
// folder that cannot be watched is passed over, so whoever uses this also looks from time to time.
// Loop thread only.
class FolderWatch {
 public:
  FolderWatch(Loop& loop, std::function<void()> on_event);
  FolderWatch(const FolderWatch&) = delete;
  FolderWatch& operator=(const FolderWatch&) = delete;
  ~FolderWatch();

  // Replaces the folders, with no gap for those that stay. The first is the root of the others. One
  // that is gone is an event, at once.
  void Watch(const std::vector<std::filesystem::path>& folders);
  // The names within the root that have had an event since the last call. Nothing if there may be
  // others, as when a folder has not been watched for all of that time.
  std::optional<Names> TakeTouched();

 private:
  struct Watched {
    FolderWatch& owner;
    std::filesystem::path within_root;  // Empty for the root.
    UvHandle<uv_fs_event_s> handle;
  };

  void OnEvent(const Watched& folder, const char* name);

  Loop& loop_;
  std::function<void()> on_event_;
  std::vector<std::filesystem::path> folders_;  // Empty unless all are watched.
  std::vector<Watched> watched_;
  std::optional<Names> touched_;
};

}  // namespace hotconf::folder
