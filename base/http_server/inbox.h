#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "base/loop/loop.h"

namespace hotconf::http {

class Listener;

// The way to a Listener from any thread, for what may outlive it.
class Inbox : public std::enable_shared_from_this<Inbox> {
 public:
  Inbox(Loop& loop, Listener& listener) : loop_(loop), listener_(&listener) {}

  // Runs `task` on the listener's loop, unless the listener is gone by then.
  void Post(std::function<void(Listener&)> task) {
    const std::lock_guard lock(mutex_);
    if (listener_ == nullptr) return;
    loop_.Post([self = shared_from_this(), run = std::move(task)] {
      if (self->listener_ != nullptr) run(*self->listener_);
    });
  }

  // On the listener's loop, or after that has stopped.
  void Close() {
    const std::lock_guard lock(mutex_);
    listener_ = nullptr;
  }

  // The bytes of all requests and replies that are in memory.
  std::atomic<size_t>& buffered() { return buffered_; }

 private:
  Loop& loop_;
  std::mutex mutex_;
  Listener* listener_;  // Guarded by mutex_, except for reads on the loop.
  std::atomic<size_t> buffered_ = 0;
};

}  // namespace hotconf::http
