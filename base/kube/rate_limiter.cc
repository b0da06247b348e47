#include "base/kube/rate_limiter.h"

#include <algorithm>
#include <utility>

namespace hotconf::kube {

RateLimiter::RateLimiter(Loop& loop, double qps, int64_t burst)
    : qps_(qps), burst_(static_cast<double>(burst)), tokens_(burst_), timer_(loop) {}

void RateLimiter::SetRate(double qps, int64_t burst) {
  Refill();
  qps_ = qps;
  burst_ = static_cast<double>(std::max<int64_t>(burst, 1));
  if (!waiting_.empty()) timer_.Start({}, [this] { Drain(); });
}

void RateLimiter::Enqueue(Start start) {
  waiting_.push_back(std::move(start));
  if (!timer_.active()) timer_.Start({}, [this] { Drain(); });
}

void RateLimiter::Refill() {
  const auto now = std::chrono::steady_clock::now();
  const double earned = Seconds(now - std::exchange(refilled_, now)) * qps_;
  tokens_ = qps_ > 0 ? std::min(burst_, tokens_ + earned) : burst_;
}

void RateLimiter::Drain() {
  Refill();
  while (!waiting_.empty() && (qps_ <= 0 || tokens_ >= 1)) {
    const Start start = std::move(waiting_.front());
    waiting_.pop_front();
    if (start()) --tokens_;
  }
  if (waiting_.empty()) return;
  const std::chrono::duration<double> wait((1 - tokens_) / qps_);
  timer_.Start(std::chrono::ceil<Duration>(wait), [this] { Drain(); });
}

}  // namespace hotconf::kube
