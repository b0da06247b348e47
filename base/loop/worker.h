#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "base/core/lifetime.h"
#include "base/loop/loop.h"

namespace hotconf {

// One thread for what would block a loop: parsing, and the disk. Jobs run in order. Loop thread
// only. Declare it after whatever its jobs use, so that it is destroyed first.
class Worker {
 public:
  explicit Worker(Loop& loop) : loop_(loop) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  // Finishes the jobs that were submitted, but delivers no more results.
  ~Worker();

  // Runs `job()` on the worker, then `done(its result)` on the loop. Both must be copyable.
  template <typename Job, typename Done>
  void Submit(Job job, Done done) {
    Enqueue([&loop = loop_, run = std::move(job),
             deliver = lifetime_.Guard(std::move(done))]() mutable {
      auto result = std::make_shared<decltype(run())>(run());
      loop.Post([kept = std::move(result), send = std::move(deliver)]() mutable {
        send(std::move(*kept));
      });
    });
  }

 private:
  void Enqueue(std::function<void()> job);
  void Work();

  Loop& loop_;
  Lifetime lifetime_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> jobs_;  // Guarded by mutex_.
  bool stopping_ = false;                   // Guarded by mutex_.
  std::thread thread_;                      // Started by the first job.
};

}  // namespace hotconf
