#include "tests/unit/support/wait.h"

#include <uv.h>

#include "base/loop/timer.h"

namespace hotconf::test {

bool RunUntil(Loop& loop, const std::function<bool()>& condition) {
  using std::chrono_literals::operator""s;
  using std::chrono_literals::operator""ms;
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  Timer wake(loop);  // The condition may depend on another thread.
  wake.Repeat(5ms, [] {});
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    uv_run(loop.uv(), UV_RUN_ONCE);
  }
  return true;
}

}  // namespace hotconf::test
