#include "base/http_server/exchange.h"

#include <utility>

#include "base/http_server/connection.h"
#include "base/http_server/inbox.h"
#include "base/http_server/listener.h"

namespace hotconf::http {
namespace {

// The exchange whose handler is running on this thread, if this is the server's loop.
thread_local const Exchange* on_offer = nullptr;

}  // namespace

Exchange::Exchange(Request request, std::shared_ptr<Inbox> inbox, uint64_t connection)
    : request_(std::move(request)), inbox_(std::move(inbox)), connection_(connection) {
  inbox_->buffered() += request_.bytes();
}

Exchange::~Exchange() {
  inbox_->buffered() -= request_.bytes();
  if (answered_) return;
  inbox_->Post([id = connection_](Listener& listener) {
    if (Connection* const waiting = listener.FindWaiting(id)) {
      waiting->Abort({500, "the request could not be handled; see the log"});
    }
  });
}

void Exchange::Reply(Response response) {
  if (answered_.exchange(true)) return;
  if (on_offer == this) {
    immediate_ = std::move(response);
    return;
  }
  inbox_->Post(
      [self = shared_from_this(), reply = std::move(response)](Listener& listener) mutable {
        if (Connection* const waiting = listener.FindWaiting(self->connection_)) {
          waiting->Deliver(std::move(reply), std::move(self));
        }
      });
}

void Exchange::Hold(std::function<void()> on_gone) {
  inbox_->Post([self = shared_from_this(), ended = std::move(on_gone)](Listener& listener) {
    if (self->answered_) return;
    if (Connection* const waiting = listener.FindWaiting(self->connection_)) {
      waiting->Hold(ended);
    } else if (ended) {
      ended();
    }
  });
}

std::optional<Response> Exchange::Offer(const std::function<void(const ExchangePtr&)>& handler) {
  on_offer = this;
  handler(shared_from_this());
  on_offer = nullptr;
  return std::move(immediate_);
}

}  // namespace hotconf::http
