#include "base/loop/timer.h"

#include <algorithm>
#include <random>
#include <utility>

#include "base/loop/handle.h"

namespace hotconf {

Timer::Timer(Loop& loop) : loop_(loop), handle_(*OpenHandle(uv_timer_init, loop.uv())) {
  loop_.AssertOnThread();
  handle_->data = this;
}

Timer::~Timer() { loop_.AssertOnThread(); }

void Timer::Start(Duration delay, std::function<void()> callback) {
  Set(delay, /*repeat=*/false, std::move(callback));
}

void Timer::Repeat(Duration interval, std::function<void()> callback) {
  Set(interval, /*repeat=*/true, std::move(callback));
}

void Timer::Stop() {
  loop_.AssertOnThread();
  uv_timer_stop(handle_.get());
}

bool Timer::active() const {
  loop_.AssertOnThread();
  return uv_is_active(reinterpret_cast<const uv_handle_t*>(handle_.get())) != 0;
}

void Timer::Set(Duration delay, bool repeat, std::function<void()> callback) {
  loop_.AssertOnThread();
  callback_ = std::move(callback);
  const uint64_t milliseconds =
      std::chrono::ceil<std::chrono::milliseconds>(std::max(delay, Duration::zero())).count();
  const auto fire = [](uv_timer_t* handle) {
    std::function<void()>& kept = static_cast<Timer*>(handle->data)->callback_;
    // Never `kept` itself, which the call may replace or destroy.
    (uv_timer_get_repeat(handle) > 0 ? std::function(kept) : std::exchange(kept, nullptr))();
  };
  uv_update_time(handle_->loop);
  uv_timer_start(handle_.get(), fire, milliseconds, repeat ? milliseconds : 0);
}

Duration Jitter(Duration span, double fraction) {
  thread_local std::minstd_rand random(std::random_device{}());
  const double factor = std::uniform_real_distribution(1 - fraction, 1 + fraction)(random);
  return std::chrono::duration_cast<Duration>(span * factor);
}

Duration Backoff::Next() {
  const Duration step = std::exchange(next_, std::min(2 * next_, longest_));
  return Jitter(step * 3 / 4, 1.0 / 3);
}

}  // namespace hotconf
