#include "base/loop/signal_watch.h"

#include "base/loop/handle.h"

namespace hotconf {

SignalWatch::SignalWatch(Loop& loop, int signal, std::function<void()> callback)
    : handle_(*OpenHandle(uv_signal_init, loop.uv())), callback_(std::move(callback)) {
  handle_->data = this;
  uv_signal_start(
      handle_.get(),
      [](uv_signal_t* handle, int) { static_cast<SignalWatch*>(handle->data)->callback_(); },
      signal);
}

SignalWatch::~SignalWatch() = default;

}  // namespace hotconf
