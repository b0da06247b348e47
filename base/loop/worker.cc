#include "base/loop/worker.h"

#include "base/loop/thread.h"

namespace hotconf {

Worker::~Worker() {
  loop_.AssertOnThread();
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Worker::Enqueue(std::function<void()> job) {
  loop_.AssertOnThread();
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  wake_.notify_one();
  if (!thread_.joinable()) thread_ = StartThread([this] { Work(); });
}

void Worker::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
  }
}

}  // namespace hotconf
