#include "base/loop/background_writer.h"

#include <utility>

namespace hotconf {

BackgroundWriter::BackgroundWriter(Loop& loop, Backoff backoff, Waiter on_outcome)
    : backoff_(backoff), on_outcome_(std::move(on_outcome)), retry_(loop), worker_(loop) {}

BackgroundWriter::~BackgroundWriter() {
  if (next_) StartNext();  // The worker finishes its jobs before it goes.
}

void BackgroundWriter::Write(Job job, std::function<void()> on_written) {
  Task& task = next_ ? *next_ : next_.emplace();
  task.job = std::move(job);
  task.on_written = std::move(on_written);
  if (!running_) StartNext();
}

void BackgroundWriter::AfterWriting(Waiter waiter) {
  if (!running_) return waiter(outcome_);
  (next_ ? next_ : running_)->waiters.push_back(std::move(waiter));
}

void BackgroundWriter::StartNext() {
  retry_.Stop();
  running_ = std::exchange(next_, std::nullopt);
  worker_.Submit(running_->job, [this](const Result<void>& outcome) { Finish(outcome); });
}

void BackgroundWriter::Finish(const Result<void>& outcome) {
  const Task tried = std::exchange(running_, std::nullopt).value();
  outcome_ = outcome;
  if (outcome.ok()) backoff_.Reset();
  if (next_) {
    StartNext();
  } else if (!outcome.ok()) {
    next_ = Task{tried.job, tried.on_written};
    retry_.Start(backoff_.Next(), [this] { StartNext(); });
  }
  if (outcome.ok() && tried.on_written) tried.on_written();
  on_outcome_(outcome);
  for (const Waiter& waiter : tried.waiters) waiter(outcome);
}

}  // namespace hotconf
