#include "base/loop/fd_watch.h"

#include "base/loop/handle.h"

namespace hotconf {

Result<std::unique_ptr<FdWatch>> FdWatch::Open(Loop& loop, int fd, Events events,
                                               Callback callback) {
  Result<UvHandle<uv_poll_t>> handle = OpenHandle(uv_poll_init, loop.uv(), fd);
  if (!handle.ok()) return handle.error();
  auto watch = std::make_unique<FdWatch>(*std::move(handle), std::move(callback));
  watch->Want(events);
  return watch;
}

FdWatch::FdWatch(UvHandle<uv_poll_t> handle, Callback callback)
    : handle_(std::move(handle)), callback_(std::move(callback)) {
  handle_->data = this;
}

FdWatch::~FdWatch() = default;

void FdWatch::Want(Events events) {
  const int mask = (events.readable ? UV_READABLE : 0) | (events.writable ? UV_WRITABLE : 0);
  uv_poll_start(handle_.get(), mask, [](uv_poll_t* handle, int status, int ready) {
    const Callback copy = static_cast<FdWatch*>(handle->data)->callback_;  // It may be destroyed.
    copy({.readable = status < 0 || (ready & UV_READABLE) != 0,
          .writable = status < 0 || (ready & UV_WRITABLE) != 0});
  });
}

}  // namespace hotconf
