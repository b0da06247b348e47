#include "agent/roles/outputs/folder/folder_watch.h"

#include "base/loop/handle.h"

namespace hotconf::folder {

FolderWatch::FolderWatch(Loop& loop, std::function<void()> on_event)
    : loop_(loop), on_event_(std::move(on_event)) {}

FolderWatch::~FolderWatch() = default;

void FolderWatch::Watch(const std::vector<std::filesystem::path>& folders) {
  const auto on_event = [](uv_fs_event_t* handle, const char* /*name*/, int /*events*/,
                           int /*status*/) {
    static_cast<FolderWatch*>(handle->data)->on_event_();
  };
  std::vector<UvHandle<uv_fs_event_t>> handles;
  for (const std::filesystem::path& folder : folders) {
    UvHandle<uv_fs_event_t> handle = *OpenHandle(uv_fs_event_init, loop_.uv());
    handle->data = this;
    const int status = uv_fs_event_start(handle.get(), on_event, folder.c_str(), 0);
    if (status == 0) handles.push_back(std::move(handle));
    if (status == UV_ENOENT) on_event_();
  }
  handles_ = std::move(handles);
}

}  // namespace hotconf::folder
