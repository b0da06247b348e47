#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "base/core/log.h"
#include "base/http_server/service.h"
#include "base/loop/loop.h"
#include "base/loop/timer.h"
#include "base/loop/worker.h"

namespace hotconf::http {

// Runs a service's handlers: one on the loop, and one on a worker for large requests. Each is made
// when it is needed and dropped when it has been idle, as is the spare buffer. Loop thread only.
class Dispatcher {
 public:
  Dispatcher(Loop& loop, Logger logger, std::function<Handler()> make_handler);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  // Waits for the large request that is being handled, and drops those behind it.
  ~Dispatcher();

  // Returns the reply, if the handler gave it at once.
  std::optional<Response> HandleHere(Exchange& exchange);
  void HandleOnWorker(ExchangePtr exchange);
  // For a large body that has yet to arrive.
  void LendSpareBuffer(Body& body);

 private:
  enum class Use { kNone, kIdle, kRecent };

  // On the thread that `handler` belongs to.
  void Run(Handler& handler, const ExchangePtr& exchange) const;
  void MarkUsed(Use& use);
  void WatchForIdleness();
  void DropWhatIsIdle();

  const Logger logger_;
  const std::function<Handler()> make_handler_;
  Handler loop_handler_;
  Handler worker_handler_;  // Belongs to the worker.
  const std::shared_ptr<SpareBuffer> spare_ = std::make_shared<SpareBuffer>();
  Use loop_use_ = Use::kNone;
  Use worker_use_ = Use::kNone;
  std::atomic<bool> closing_ = false;
  Timer idle_timer_;
  Worker worker_;
};

}  // namespace hotconf::http
