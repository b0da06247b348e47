#pragma once

#include <functional>
#include <memory>

#include "base/core/result.h"
#include "base/loop/loop.h"

struct uv_poll_s;

namespace hotconf {

// Calls back while a descriptor is ready. Loop thread only. Destroy it before closing the
// descriptor; its own callback may destroy it.
class FdWatch {
 public:
  struct Events {
    bool readable = false;
    bool writable = false;
  };
  // An error on the descriptor is reported as both events, and ends the watch.
  using Callback = std::function<void(Events)>;

  static Result<std::unique_ptr<FdWatch>> Open(Loop& loop, int fd, Events events,
                                               Callback callback);
  FdWatch(UvHandle<uv_poll_s> handle, Callback callback);
  FdWatch(const FdWatch&) = delete;
  FdWatch& operator=(const FdWatch&) = delete;
  ~FdWatch();

  void Want(Events events);

 private:
  UvHandle<uv_poll_s> handle_;
  Callback callback_;
};

}  // namespace hotconf
