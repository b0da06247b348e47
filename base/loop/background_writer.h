#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/core/result.h"
#include "base/loop/timer.h"
#include "base/loop/worker.h"

namespace hotconf {

// Keeps one thing saved, off the loop. The newest content wins, and a write that fails is tried
// again until it works or is replaced. Loop thread only; no callback may destroy it.
class BackgroundWriter {
 public:
  // Runs on the worker, perhaps more than once, and writes the whole content.
  using Job = std::function<Result<void>()>;
  using Waiter = std::function<void(const Result<void>&)>;

  // `on_outcome` is called after each try, ahead of the waiters.
  BackgroundWriter(Loop& loop, Backoff backoff, Waiter on_outcome);
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;
  // Blocks until the newest job has had one more try, unless it has worked. Calls nobody.
  ~BackgroundWriter();

  // Replaces any job that has not begun. `on_written` is called if and when this very job works.
  void Write(Job job, std::function<void()> on_written = nullptr);
  // Tells `waiter` whether the newest job so far, or a later one, has worked, as soon as one has
  // been tried. That may be at once.
  void AfterWriting(Waiter waiter);

  // Of the last try. Ok before the first.
  const Result<void>& outcome() const { return outcome_; }

 private:
  struct Task {
    Job job;
    std::function<void()> on_written;
    std::vector<Waiter> waiters;
  };

  void StartNext();
  void Finish(const Result<void>& outcome);

  Backoff backoff_;
  const Waiter on_outcome_;
  std::optional<Task> running_;
  std::optional<Task> next_;  // Waits for running_, or else for retry_.
  Result<void> outcome_;
  Timer retry_;
  Worker worker_;
};

}  // namespace hotconf
