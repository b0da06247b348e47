#pragma once

#include <functional>

#include "base/core/time.h"
#include "base/loop/loop.h"

struct uv_timer_s;

namespace hotconf {

// Loop thread only. Destroying it cancels it, and its own callback may restart or destroy it.
class Timer {
 public:
  explicit Timer(Loop& loop);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  // Each replaces what was set before. Times are rounded up to milliseconds.
  void Start(Duration delay, std::function<void()> callback);
  void Repeat(Duration interval, std::function<void()> callback);
  void Stop();
  bool active() const;

 private:
  void Set(Duration delay, bool repeat, std::function<void()> callback);

  const Loop& loop_;
  UvHandle<uv_timer_s> handle_;
  std::function<void()> callback_;
};

// `span`, changed at random by up to `fraction` either way, so that a fleet does not act as one.
Duration Jitter(Duration span, double fraction);

// Jittered delays that double from `first` to `longest`.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), next_(first) {}

  // Between half of the current step and all of it.
  Duration Next();
  void Reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

}  // namespace hotconf
