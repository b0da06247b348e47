#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/http_server/message.h"

namespace hotconf::http {

class Inbox;

// One request, and the way to answer it. To answer later, keep the pointer: it may outlive the
// connection and the server. Dropping it unanswered sends a 500.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Request request, std::shared_ptr<Inbox> inbox, uint64_t connection);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  // Any thread.
  const Request& request() const { return request_; }
  // Any thread. Only the first call counts.
  void Reply(Response response);
  // Any thread. The client has hung up or the deadline has passed, so further work is wasted.
  bool gone() const { return gone_.load(std::memory_order_relaxed); }

  // Any thread. Makes this a long poll: it has no reply deadline, and a server that stops or is
  // full answers it with a 503. If it ends without a Reply(), `on_gone` runs on the server's loop,
  // though never once the server is being destroyed.
  void Hold(std::function<void()> on_gone);

  // For the server. Runs `handler`, which must not throw, and returns its reply if it gave one.
  std::optional<Response> Offer(
      const std::function<void(const std::shared_ptr<Exchange>&)>& handler);
  void MarkGone() { gone_.store(true, std::memory_order_relaxed); }

 private:
  const Request request_;
  const std::shared_ptr<Inbox> inbox_;
  const uint64_t connection_;
  std::optional<Response> immediate_;  // Only for the thread that is in Offer().
  std::atomic<bool> answered_ = false;
  std::atomic<bool> gone_ = false;
};

using ExchangePtr = std::shared_ptr<Exchange>;

}  // namespace hotconf::http
