#pragma once

#include <functional>

#include "base/loop/loop.h"

struct uv_signal_s;

namespace hotconf {

// Calls back on the loop each time the process gets a signal. Loop thread only.
class SignalWatch {
 public:
  SignalWatch(Loop& loop, int signal, std::function<void()> callback);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

 private:
  UvHandle<uv_signal_s> handle_;
  std::function<void()> callback_;
};

}  // namespace hotconf
