#include "base/loop/predecessor.h"

#include <chrono>
#include <thread>

#include "base/loop/timer.h"

namespace hotconf {

bool TakeFromPredecessor(const std::function<bool()>& take) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (!take()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    // Two that start together must not keep meeting.
    std::this_thread::sleep_for(Jitter(std::chrono::milliseconds(20), 1));
  }
  return true;
}

}  // namespace hotconf
