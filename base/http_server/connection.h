#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/core/time.h"
#include "base/http_server/exchange.h"
#include "base/http_server/output.h"
#include "base/http_server/request_parser.h"
#include "base/http_server/transport.h"
#include "base/loop/fd_watch.h"

namespace hotconf::http {

class Listener;

// One client, whose requests are served in turn. Listener's loop only. Any call may close it; the
// listener then destroys it later, never inside that call.
class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  Connection(Listener& listener, uint64_t id, UniqueFd socket, ssl_ctx_st* tls);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  Result<void> Start(Loop& loop);

  // Whether a handler has its request, so that it waits for us and not we for it.
  bool waiting() const { return phase_ == Phase::kHandling; }
  // Whether it is a long poll, which may wait for ever.
  bool held() const { return waiting() && current_.held; }
  // These two require waiting(). `exchange` is kept while the reply may point into it.
  void Deliver(Response response, ExchangePtr exchange);
  void Hold(std::function<void()> on_gone);

  Clock::time_point deadline() const { return deadline_; }
  Clock::time_point last_active() const { return now_; }
  // When the handshake, the request or the pause that it is in began.
  Clock::time_point since() const { return since_; }
  // The bytes that Abort() would free.
  size_t reclaimable() const;

  // The deadline has passed.
  void Expire();
  // Gives up on the request in progress: refuses it, or else closes if the reply has begun.
  void Abort(const Refusal& refusal);
  // The listener is stopping: the request in progress is the last.
  void WindDown();
  // Closes now, to make room. A long poll is answered first. `reason` is as for Drop().
  void Dismiss(std::string_view reason);
  // Closes without an answer. `reason` is a literal, for the metrics.
  void Drop(std::string_view reason);

 private:
  enum class Phase {
    kHandshake,
    kIdle,  // No byte of the next request has come.
    kHead,
    kBody,
    kHandling,
    kReplying,
    kLingering,  // Refused. Closing with input unread could make the client miss the reply.
    kClosed,
  };
  enum class Then { kKeepAlive, kClose, kLinger };

  void Pump(bool readable);
  // Each of these returns whether there may be more to do in this turn.
  bool Advance();
  bool Handshake();
  bool Receive();
  bool WatchForHangUp();
  bool Send();
  bool Linger();
  bool Await(Transport::State state);

  void Parse(std::string_view input);
  bool AcceptHead(std::string_view rest);
  void Handle();
  void Refuse(const Refusal& refusal);
  void BeginReply(Response response);
  void EndReply();

  void Enter(Phase phase, Duration timeout);
  void Watch(FdWatch::Events events);
  void Account();
  void KeepWithinBudget();
  void Abandon();
  void Close();

  Listener& listener_;
  const uint64_t id_;
  std::optional<Transport> transport_;  // Until closed.
  std::unique_ptr<FdWatch> watch_;
  FdWatch::Events watched_ = {.readable = true};
  Phase phase_ = Phase::kIdle;
  Clock::time_point now_ = Clock::now();  // As of the last turn.
  Clock::time_point since_ = now_;
  Clock::time_point deadline_;
  size_t accounted_ = 0;

  std::string unparsed_;
  std::optional<RequestParser> parser_;  // In kHead and kBody.
  std::optional<Output> output_;

  // Of the request in progress.
  struct Progress {
    Clock::time_point began;  // When its head ended.
    std::optional<size_t> route;
    bool head_only = false;
    Then then = Then::kClose;
    std::weak_ptr<Exchange> handled;  // Weak, so that a handler that drops it is noticed.
    ExchangePtr borrowed;             // What the reply's slices may point into.
    bool hung_up = false;
    bool held = false;
    std::function<void()> on_gone;
  };
  Progress current_;
};

}  // namespace hotconf::http
