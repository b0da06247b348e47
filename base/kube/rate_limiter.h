#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>

#include "base/loop/timer.h"

namespace hotconf::kube {

// A token bucket with a queue, first come first served. Loop thread only.
class RateLimiter {
 public:
  // Starts its request, or returns false if that was cancelled meanwhile, which costs no token.
  using Start = std::function<bool()>;

  RateLimiter(Loop& loop, double qps, int64_t burst);

  // A `qps` of zero or less is no limit.
  void SetRate(double qps, int64_t burst);
  // `start` is never called from in here.
  void Enqueue(Start start);

 private:
  void Refill();
  void Drain();

  double qps_;
  double burst_;
  double tokens_;
  std::chrono::steady_clock::time_point refilled_ = std::chrono::steady_clock::now();
  std::deque<Start> waiting_;
  Timer timer_;
};

}  // namespace hotconf::kube
