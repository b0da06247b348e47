#include "base/http_server/dispatcher.h"

#include <malloc.h>

#include <chrono>
#include <exception>
#include <utility>

namespace hotconf::http {
namespace {

// A handler goes after one to two of these without work.
constexpr Duration kHandlerIdleTime = std::chrono::seconds(2);

}  // namespace

Dispatcher::Dispatcher(Loop& loop, Logger logger, std::function<Handler()> make_handler)
    : logger_(logger), make_handler_(std::move(make_handler)), idle_timer_(loop), worker_(loop) {}

Dispatcher::~Dispatcher() { closing_ = true; }

std::optional<Response> Dispatcher::HandleHere(Exchange& exchange) {
  MarkUsed(loop_use_);
  return exchange.Offer([this](const ExchangePtr& offered) { Run(loop_handler_, offered); });
}

void Dispatcher::HandleOnWorker(ExchangePtr exchange) {
  MarkUsed(worker_use_);
  worker_.Submit(
      [this, large = std::move(exchange)] {
        if (!closing_) Run(worker_handler_, large);
        return true;
      },
      [this](bool /*done*/) { MarkUsed(worker_use_); });
}

void Dispatcher::LendSpareBuffer(Body& body) {
  body.Borrow(spare_);
  WatchForIdleness();
}

void Dispatcher::Run(Handler& handler, const ExchangePtr& exchange) const {
  try {
    if (!handler) handler = make_handler_();
    handler(exchange);
  } catch (const std::exception& exception) {
    logger_.Error("a request could not be handled",
                  {{"path", exchange->request().path}, {"error", exception.what()}});
    handler = nullptr;  // Its state may be half changed.
  }
}

void Dispatcher::MarkUsed(Use& use) {
  use = Use::kRecent;
  WatchForIdleness();
}

void Dispatcher::WatchForIdleness() {
  if (!idle_timer_.active()) idle_timer_.Repeat(kHandlerIdleTime, [this] { DropWhatIsIdle(); });
}

void Dispatcher::DropWhatIsIdle() {
  if (loop_use_ == Use::kIdle) loop_handler_ = nullptr;
  if (worker_use_ == Use::kIdle) {
    worker_.Submit(
        [this] {
          worker_handler_ = nullptr;
#ifdef __GLIBC__
          malloc_trim(0);  // Or the process keeps what the largest request needed.
#endif
          return true;
        },
        [](bool /*done*/) {});
  }
  for (Use* use : {&loop_use_, &worker_use_}) *use = *use == Use::kRecent ? Use::kIdle : Use::kNone;
  const bool spare_kept = spare_->Sweep();
  if (loop_use_ == Use::kNone && worker_use_ == Use::kNone && !spare_kept) idle_timer_.Stop();
}

}  // namespace hotconf::http
