#include "base/http_server/connection.h"

#include <algorithm>
#include <utility>

#include "base/http_server/inbox.h"
#include "base/http_server/listener.h"

namespace hotconf::http {
namespace {

// How long a stopping server waits for a request that may already be on its way.
constexpr Duration kLastCall = std::chrono::milliseconds(200);

}  // namespace

Connection::Connection(Listener& listener, uint64_t id, UniqueFd socket, ssl_ctx_st* tls)
    : listener_(listener), id_(id), transport_(std::in_place, std::move(socket), tls) {}

Connection::~Connection() {
  if (const ExchangePtr exchange = current_.handled.lock()) exchange->MarkGone();
}

Result<void> Connection::Start(Loop& loop) {
  auto watch = FdWatch::Open(loop, transport_->fd(), watched_,
                             [this](FdWatch::Events events) { Pump(events.readable); });
  if (!watch.ok()) return watch.error();
  watch_ = *std::move(watch);
  if (transport_->secure()) {
    Enter(Phase::kHandshake, listener_.limits().handshake_timeout);
  } else {
    Enter(Phase::kIdle, listener_.limits().head_timeout);
  }
  return {};
}

void Connection::Deliver(Response response, ExchangePtr exchange) {
  now_ = Clock::now();
  if (!response.slices.empty()) current_.borrowed = std::move(exchange);
  BeginReply(std::move(response));
  Pump(/*readable=*/false);
}

void Connection::Hold(std::function<void()> on_gone) {
  current_.held = true;
  current_.on_gone = std::move(on_gone);
  deadline_ = Clock::time_point::max();
  if (current_.hung_up) {
    Close();
  } else if (listener_.stopping()) {
    WindDown();
  }
}

size_t Connection::reclaimable() const {
  if (waiting()) return 0;
  return accounted_ + (current_.borrowed ? current_.borrowed->request().bytes() : 0);
}

void Connection::Expire() {
  switch (phase_) {
    case Phase::kHandshake:
      return Drop("handshake_timeout");
    case Phase::kHead:
      return Drop("head_timeout");
    case Phase::kBody:
      return Abort({408, "the body did not arrive within this listener's limits.bodyTimeout"});
    case Phase::kHandling:
      return Abort({503, "no answer was ready within this listener's limits.replyTimeout"});
    case Phase::kReplying:
      return Drop("reply_timeout");
    default:
      return Close();
  }
}

void Connection::Abort(const Refusal& refusal) {
  if (output_) return Drop("overload");
  now_ = Clock::now();
  Refuse(refusal);
  Account();
  Watch({.writable = true});  // Not Pump(): this may be inside a turn, and it has the read buffer.
}

void Connection::WindDown() {
  if (current_.held && waiting()) {
    Abort({503, "the server is stopping"});
  } else if (phase_ == Phase::kIdle || phase_ == Phase::kLingering ||
             (phase_ == Phase::kHandshake && !transport_->heard())) {
    deadline_ = std::min(deadline_, Clock::now() + kLastCall);
    listener_.WakeBy(deadline_);
  }
}

void Connection::Dismiss(std::string_view reason) {
  if (!held()) return Drop(reason);
  now_ = Clock::now();
  Refuse({503, "too many connections are open; ask again"});
  current_.then = Then::kClose;
  transport_->BeginTurn(/*readable=*/false);
  Send();
  if (phase_ != Phase::kClosed) Drop(reason);
}

void Connection::Drop(std::string_view reason) {
  listener_.statistics().CountDropped(reason);
  Close();
}

void Connection::Pump(bool readable) {
  now_ = Clock::now();
  transport_->BeginTurn(readable);
  while (Advance()) {
  }
  KeepWithinBudget();
}

bool Connection::Advance() {
  if (output_) return Send();
  switch (phase_) {
    case Phase::kHandshake:
      return Handshake();
    case Phase::kHandling:
      return WatchForHangUp();
    case Phase::kLingering:
      return Linger();
    case Phase::kClosed:
      return false;
    default:
      return Receive();
  }
}

bool Connection::Handshake() {
  const Transport::State state = transport_->Handshake();
  if (state == Transport::State::kOk) {
    Enter(Phase::kIdle, listener_.limits().head_timeout);
    return true;
  }
  if (state != Transport::State::kEnded || transport_->failure().empty()) return Await(state);
  listener_.ReportFailedHandshake(transport_->failure());
  transport_->EndWriting();
  Enter(Phase::kLingering, listener_.limits().handshake_timeout);  // So that it sees the alert.
  return true;
}

bool Connection::Receive() {
  if (phase_ == Phase::kIdle && !unparsed_.empty()) {
    Parse({});  // It came behind the last request.
    return true;
  }
  const std::span<char> buffer = listener_.read_buffer();
  const Transport::Progress read = transport_->Read(buffer);
  if (read.state != Transport::State::kOk) return Await(read.state);
  Parse({buffer.data(), read.bytes});
  return true;
}

bool Connection::WatchForHangUp() {
  if (current_.hung_up || unparsed_.size() >= listener_.limits().head_bytes) {
    Watch({});
    return false;
  }
  const std::span<char> buffer = listener_.read_buffer();
  const Transport::Progress read = transport_->Read(buffer);
  if (read.state == Transport::State::kOk) {
    unparsed_.append(buffer.data(), read.bytes);
    return true;
  }
  if (read.state != Transport::State::kEnded || current_.held) return Await(read.state);
  // It may have closed only its own half, so a reply is still sent.
  current_.hung_up = true;
  if (const ExchangePtr exchange = current_.handled.lock()) exchange->MarkGone();
  return true;
}

bool Connection::Send() {
  for (std::string_view next = output_->Next(); !next.empty(); next = output_->Next()) {
    const Transport::Progress written = transport_->Write(next);
    if (written.state != Transport::State::kOk) return Await(written.state);
    output_->Advance(written.bytes);
  }
  output_.reset();
  if (phase_ == Phase::kReplying) EndReply();
  return true;
}

bool Connection::Linger() {
  const Transport::State state = transport_->Read(listener_.read_buffer()).state;
  return state == Transport::State::kOk || Await(state);
}

bool Connection::Await(Transport::State state) {
  if (state == Transport::State::kEnded) {
    Close();
  } else {
    Watch({.readable = state == Transport::State::kNeedsRead,
           .writable = state == Transport::State::kNeedsWrite});
  }
  return false;
}

void Connection::Parse(std::string_view input) {
  std::string joined;
  if (!unparsed_.empty()) {
    joined.swap(unparsed_);
    input = joined.append(input);
  }
  const ServerLimits& limits = listener_.limits();
  if (phase_ == Phase::kIdle) {
    parser_.emplace(limits.head_bytes, limits.body_bytes);
    Enter(Phase::kHead, limits.head_timeout);
  }
  RequestParser::Step step = parser_->Feed(input);
  if (step == RequestParser::Step::kHead) {
    if (!AcceptHead(input)) return;
    step = parser_->Feed(input);
    if (step == RequestParser::Step::kNeedMore && parser_->expects_continue()) {
      output_ = Output::Continue();
    }
  }
  if (step == RequestParser::Step::kRefused) return Refuse(parser_->refusal());
  unparsed_ = input;
  if (step != RequestParser::Step::kDone) return;
  KeepWithinBudget();  // Once a handler has the request, its memory cannot be taken back.
  if (phase_ == Phase::kBody) Handle();
}

bool Connection::AcceptHead(std::string_view rest) {
  const Request& head = parser_->request();
  const ServerLimits& limits = listener_.limits();
  current_.began = now_;
  current_.route = listener_.statistics().RouteOf(head.path);
  current_.head_only = head.method == "HEAD";
  current_.then = parser_->keep_alive() ? Then::kKeepAlive : Then::kClose;
  Enter(Phase::kBody, std::min(limits.body_timeout, limits.reply_timeout));

  const auto& screen = listener_.service().screen;
  std::optional<Response> response = screen ? screen(head, limits.body_bytes) : std::nullopt;
  if (!response) {
    const bool large = head.content_length.value_or(0) > limits.large_body_bytes;
    if (large) listener_.LendSpareBuffer(parser_->request().body);
    return true;
  }
  if (parser_->has_body()) {
    current_.then = Then::kLinger;
  } else {
    unparsed_ = rest;
  }
  BeginReply(*std::move(response));
  return false;
}

void Connection::Handle() {
  auto exchange = std::make_shared<Exchange>(std::move(parser_->request()), listener_.inbox(), id_);
  parser_.reset();
  current_.handled = exchange;
  Enter(Phase::kHandling, current_.began + listener_.limits().reply_timeout - now_);
  if (std::optional<Response> response = listener_.Dispatch(exchange)) {
    if (!response->slices.empty()) current_.borrowed = std::move(exchange);
    BeginReply(*std::move(response));
  }
}

void Connection::Refuse(const Refusal& refusal) {
  const auto& refuse = listener_.service().refuse;
  Response response = refuse ? refuse(refusal.status, refusal.reason)
                             : TextResponse(refusal.status, refusal.reason);
  Abandon();
  if (!current_.route) current_.began = now_;
  current_.then = Then::kLinger;
  std::string().swap(unparsed_);
  BeginReply(std::move(response));
  Enter(Phase::kReplying, listener_.limits().reply_timeout);
}

void Connection::BeginReply(Response response) {
  Statistics& statistics = listener_.statistics();
  statistics.CountRequest(current_.route.value_or(statistics.other_route()), response.status,
                          Clock::now() - current_.began);
  if (current_.then == Then::kKeepAlive && listener_.stopping()) current_.then = Then::kClose;
  parser_.reset();
  current_.handled.reset();
  current_.on_gone = nullptr;
  output_.emplace(std::move(response), current_.then == Then::kKeepAlive, current_.head_only);
  const Clock::time_point from = current_.held ? now_ : current_.began;
  Enter(Phase::kReplying, from + listener_.limits().reply_timeout - now_);
}

void Connection::EndReply() {
  const Then then = std::exchange(current_, {}).then;
  if (then == Then::kKeepAlive) return Enter(Phase::kIdle, listener_.limits().idle_timeout);
  transport_->EndWriting();
  if (then == Then::kClose) return Close();
  Enter(Phase::kLingering, listener_.limits().body_timeout);
}

void Connection::Enter(Phase phase, Duration timeout) {
  phase_ = phase;
  if (phase == Phase::kIdle || phase == Phase::kHead) since_ = now_;
  deadline_ = now_ + timeout;
  listener_.WakeBy(deadline_);
  if (listener_.stopping() && !waiting()) WindDown();
}

void Connection::Watch(FdWatch::Events events) {
  if (events.readable == watched_.readable && events.writable == watched_.writable) return;
  watched_ = events;
  watch_->Want(events);
}

void Connection::Account() {
  const size_t bytes = unparsed_.size() + (parser_ ? parser_->request().bytes() : 0) +
                       (output_ ? output_->owned_bytes() : 0);
  if (bytes == accounted_) return;
  listener_.inbox()->buffered() += bytes - accounted_;  // Wraps round if it has shrunk.
  accounted_ = bytes;
}

void Connection::KeepWithinBudget() {
  Account();
  if (accounted_ > 0) listener_.KeepWithinBudget(*this);
}

void Connection::Abandon() {
  if (const ExchangePtr exchange = std::exchange(current_.handled, {}).lock()) exchange->MarkGone();
  if (!current_.on_gone) return;
  listener_.inbox()->Post(
      [on_gone = std::exchange(current_.on_gone, nullptr)](Listener& /*listener*/) { on_gone(); });
}

void Connection::Close() {
  phase_ = Phase::kClosed;
  Abandon();
  watch_.reset();
  transport_.reset();
  parser_.reset();
  output_.reset();
  unparsed_.clear();
  current_ = {};
  Account();
  listener_.Forget(id_);
}

}  // namespace hotconf::http
