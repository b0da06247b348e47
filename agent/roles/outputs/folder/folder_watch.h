#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "base/loop/loop.h"

struct uv_fs_event_s;

namespace hotconf::folder {

// A hint that something in some folders has changed. Events can be lost, and a folder that cannot
// be watched is passed over, so whoever uses this also looks from time to time. Loop thread only.
class FolderWatch {
 public:
  FolderWatch(Loop& loop, std::function<void()> on_event);
  FolderWatch(const FolderWatch&) = delete;
  FolderWatch& operator=(const FolderWatch&) = delete;
  ~FolderWatch();

  // Replaces the folders, with no gap for those that stay. One that is gone is an event, at once.
  void Watch(const std::vector<std::filesystem::path>& folders);

 private:
  Loop& loop_;
  std::function<void()> on_event_;
  std::vector<UvHandle<uv_fs_event_s>> handles_;
};

}  // namespace hotconf::folder
