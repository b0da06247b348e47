#include "agent/roles/outputs/folder/folder_watch.h"

#include <utility>

#include "base/loop/handle.h"

namespace hotconf::folder {
namespace {

constexpr size_t kMaxTouched = 1024;

}  // namespace

FolderWatch::FolderWatch(Loop& loop, std::function<void()> on_event)
    : loop_(loop), on_event_(std::move(on_event)) {}

FolderWatch::~FolderWatch() = default;

void FolderWatch::Watch(const std::vector<std::filesystem::path>& folders) {
  const auto on_event = [](uv_fs_event_t* handle, const char* name, int /*events*/,
                           int /*status*/) {
    const auto* folder = static_cast<const Watched*>(handle->data);
    folder->owner.OnEvent(*folder, name);
  };
  if (std::exchange(folders_, folders) != folders) touched_.reset();
  std::vector<Watched> watched;
  watched.reserve(folders.size());  // The handles point into it.
  for (const std::filesystem::path& path : folders) {
    Watched& folder = watched.emplace_back(
        Watched{*this, watched.empty() ? "" : path.lexically_relative(folders.front()),
                *OpenHandle(uv_fs_event_init, loop_.uv())});
    folder.handle->data = &folder;
    const int status = uv_fs_event_start(folder.handle.get(), on_event, path.c_str(), 0);
    if (status == 0) continue;
    folders_.clear();
    touched_.reset();
    if (status == UV_ENOENT) on_event_();
  }
  watched_ = std::move(watched);
}

std::optional<Names> FolderWatch::TakeTouched() {
  return std::exchange(touched_, folders_.empty() ? std::nullopt : std::optional(Names()));
}

void FolderWatch::OnEvent(const Watched& folder, const char* name) {
  if (touched_ && name != nullptr && touched_->size() < kMaxTouched) {
    touched_->insert((folder.within_root / name).native());
  } else {
    touched_.reset();
  }
  on_event_();
}

}  // namespace hotconf::folder
