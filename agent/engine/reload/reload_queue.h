#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "agent/engine/reload/request.h"
#include "base/core/lifetime.h"
#include "base/loop/timer.h"

namespace hotconf {

// The requests that wait for a verdict, oldest first. Loop thread only.
class ReloadQueue {
 public:
  // `on_ready` is called whenever a request joins the queue, and must not call it.
  ReloadQueue(Loop& loop, std::function<void()> on_ready);

  void Push(ReloadRequest request);
  // Pushes `request` once its replacement's sources, or else those `running`, have all been read
  // again, or `timeout` has passed. It stands for any earlier request that still waits for that.
  void PushAfterRefresh(ReloadRequest request, const SourceSet& running, Duration timeout);

  bool empty() const { return ready_.empty(); }
  // Requires !empty().
  ReloadRequest Pop();

 private:
  void EndRefresh();

  const std::function<void()> on_ready_;
  std::optional<ReloadRequest> refreshing_;
  std::deque<ReloadRequest> ready_;
  Timer deadline_;
  Lifetime round_;  // Of the answers that refreshing_ waits for.
};

}  // namespace hotconf
