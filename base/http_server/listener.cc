#include "base/http_server/listener.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <utility>

#include "base/http_server/inbox.h"

namespace hotconf::http {
namespace {

using Clock = Connection::Clock;

constexpr size_t kReadBytes = 64 * kKiB;
// Deadlines are looked at no more often, however many connections have one.
constexpr Duration kDeadlineStep = std::chrono::milliseconds(20);
// A connection that was active this recently is not closed for another, which waits as long.
constexpr Duration kQuietTime = std::chrono::milliseconds(100);
// Nor is one that is never quiet, until its request has taken this long.
constexpr Duration kTrickleTime = std::chrono::milliseconds(500);
constexpr Duration kShortageMemory = std::chrono::seconds(1);
constexpr Duration kHandshakeWarningGap = std::chrono::seconds(10);
constexpr Duration kTlsFilesRetry = std::chrono::seconds(1);

}  // namespace

Listener::Listener(Loop& loop, Logger logger, ServerOptions options, Service service,
                   std::function<void()> changed)
    : loop_(loop),
      logger_(logger),
      options_(std::move(options)),
      service_(std::move(service)),
      changed_(std::move(changed)),
      inbox_(std::make_shared<Inbox>(loop, *this)),
      statistics_(options_.name, service_.routes),
      credentials_(options_.tls_profile),
      dispatcher_(loop, logger, service_.make_handler),
      deadline_timer_(loop),
      credentials_timer_(loop),
      credentials_retry_(loop),
      pause_timer_(loop),
      shortage_timer_(loop),
      stop_timer_(loop) {}

Listener::~Listener() { inbox_->Close(); }

Result<Address> Listener::Open() {
  if (options_.tls) {
    if (const Result<bool> loaded = credentials_.Refresh(*options_.tls); !loaded.ok()) {
      return loaded.error();
    }
  }
  auto socket = ListeningSocket::Open(options_.listen);
  if (!socket.ok()) return socket.error();
  socket_ = *std::move(socket);
  auto watch = FdWatch::Open(loop_, socket_->fd(), {.readable = true},
                             [this](FdWatch::Events /*events*/) { OnIncoming(); });
  if (!watch.ok()) return watch.error();
  incoming_ = *std::move(watch);
  logger_.Info("listening", {{"listener", options_.name},
                             {"address", socket_->address().ToString()},
                             {"tls", options_.tls.has_value()}});
  WatchCredentials();
  return socket_->address();
}

void Listener::Reconfigure(const ServerOptions& options) {
  options_.limits = options.limits;
  if (options_.tls && options.tls) options_.tls = options.tls;
  WatchCredentials();
}

void Listener::Stop(std::function<void()> done) {
  stopping_ = true;
  stopped_ = std::move(done);
  // The kernel has already told these clients that they are connected.
  while (socket_ && connections_.size() < MostConnections() && Accept()) {
  }
  pause_timer_.Stop();
  incoming_.reset();
  socket_.reset();
  for (Connection* connection : OpenConnections()) connection->WindDown();
  stop_timer_.Start(limits().stop_timeout, [this] {
    for (Connection* connection : OpenConnections()) connection->Drop("stop_timeout");
  });
  FinishIfDrained();
}

Errors Listener::problems() const {
  const std::lock_guard lock(mutex_);
  Errors errors;
  for (const auto& [subject, problem] : problems_) errors.push_back(problem);
  return errors;
}

std::span<char> Listener::read_buffer() {
  read_buffer_.resize(kReadBytes);  // Not before a client needs it.
  return read_buffer_;
}

std::optional<Response> Listener::Dispatch(const ExchangePtr& exchange) {
  if (!options_.own_thread || exchange->request().body.size() <= limits().large_body_bytes) {
    return dispatcher_.HandleHere(*exchange);
  }
  dispatcher_.HandleOnWorker(exchange);
  return std::nullopt;
}

Connection* Listener::FindWaiting(uint64_t id) const {
  const auto found = connections_.find(id);
  return found != connections_.end() && found->second->waiting() ? found->second.get() : nullptr;
}

void Listener::WakeBy(Clock::time_point deadline) {
  if (deadline >= next_deadline_) return;
  next_deadline_ = deadline;
  deadline_timer_.Start(std::max(deadline - Clock::now(), kDeadlineStep),
                        [this] { ExpireConnections(); });
}

void Listener::KeepWithinBudget(const Connection& grown) {
  // Large requests stop short of the limit, so that they never leave a small one without room.
  const bool large = grown.reclaimable() > limits().large_body_bytes;
  const size_t ceiling = limits().buffered_bytes - (large ? limits().buffered_bytes / 8 : 0);
  while (inbox_->buffered() > ceiling) {
    const std::vector<Connection*> open = OpenConnections();
    const auto largest = std::ranges::max_element(open, {}, &Connection::reclaimable);
    if (largest == open.end() || (*largest)->reclaimable() == 0) return;
    (*largest)->Abort({503,
                       "too many requests are being buffered; try again, or raise this listener's "
                       "limits.bufferedBytes"});
    if (*largest == &grown) return;
  }
}

void Listener::ReportFailedHandshake(std::string_view reason) {
  statistics_.CountDropped("handshake_failed");
  const Clock::time_point now = Clock::now();
  if (now < next_handshake_warning_ && !logger_.Enabled(LogLevel::kDebug)) return;
  next_handshake_warning_ = now + kHandshakeWarningGap;
  logger_.Warn("a TLS handshake failed", {{"listener", options_.name}, {"error", reason}});
}

void Listener::Forget(uint64_t id) {
  if (closed_.empty()) inbox_->Post([](Listener& listener) { listener.closed_.clear(); });
  closed_.push_back(std::move(connections_.extract(id).mapped()));
  statistics_.SetConnections(connections_.size());
  FinishIfDrained();
}

size_t Listener::MostConnections() const { return std::min(limits().connections, share_.size()); }

// One at a time, so that a flood of new connections does not starve those that are open.
void Listener::OnIncoming() {
  if (connections_.size() >= MostConnections()) return MakeRoom("connection_limit");
  Accept();
}

bool Listener::Accept() {
  UniqueFd socket = socket_->Accept();
  if (!socket.valid()) {
    const int number = errno;
    if (number == EMFILE || number == ENFILE || number == ENOBUFS || number == ENOMEM) {
      OnShortage(number);
    }
    return false;
  }
  RefreshCredentials();
  const uint64_t id = ++last_id_;
  auto connection = std::make_unique<Connection>(*this, id, std::move(socket),
                                                 options_.tls ? &credentials_.context() : nullptr);
  if (connection->Start(loop_).ok()) connections_.emplace(id, std::move(connection));
  statistics_.SetConnections(connections_.size());
  return true;
}

// Closes one connection, or else leaves the newcomer in the kernel's queue for a while.
void Listener::MakeRoom(std::string_view reason) {
  if (Connection* const connection = LeastDeserving()) return connection->Dismiss(reason);
  incoming_->Want({});
  pause_timer_.Start(kQuietTime, [this] { incoming_->Want({.readable = true}); });
}

// The oldest long poll, if those have more than half of the connections, so that neither they nor
// idle clients can push out all the others. Else the one that has been silent longest, or else the
// slowest. Never one that is waiting for an ordinary answer.
Connection* Listener::LeastDeserving() const {
  struct Oldest {
    Clock::time_point time;
    Connection* connection = nullptr;

    void Offer(Clock::time_point its_time, Connection& other) {
      if (its_time <= time) *this = {its_time, &other};
    }
  };
  const Clock::time_point now = Clock::now();
  Oldest poll{now - kQuietTime};
  Oldest quiet{now - kQuietTime};
  Oldest slow{now - kTrickleTime};
  size_t polls = 0;
  for (const auto& [id, connection] : connections_) {
    if (connection->held()) {
      ++polls;
      poll.Offer(connection->since(), *connection);
    } else if (!connection->waiting()) {
      quiet.Offer(connection->last_active(), *connection);
      slow.Offer(connection->since(), *connection);
    }
  }
  if (2 * polls > connections_.size() && poll.connection != nullptr) return poll.connection;
  return quiet.connection != nullptr ? quiet.connection : slow.connection;
}

void Listener::OnShortage(int number) {
  Error problem = Error::FromErrno("cannot accept connections", number);
  problem.message += "; raise the limit on open files, or lower limits.connections";
  SetProblem(Subject::kDescriptors, std::move(problem));
  shortage_timer_.Start(kShortageMemory, [this] { SetProblem(Subject::kDescriptors, {}); });
  MakeRoom("no_descriptors");
}

std::vector<Connection*> Listener::OpenConnections() const {
  std::vector<Connection*> open;
  open.reserve(connections_.size());
  for (const auto& [id, connection] : connections_) open.push_back(connection.get());
  return open;
}

void Listener::ExpireConnections() {
  const Clock::time_point now = Clock::now();
  next_deadline_ = Clock::time_point::max();
  for (Connection* connection : OpenConnections()) {
    if (connection->deadline() <= now) {
      connection->Expire();
    } else {
      WakeBy(connection->deadline());
    }
  }
}

void Listener::WatchCredentials() {
  if (!options_.tls) return;
  RefreshCredentials();
  credentials_timer_.Repeat(options_.tls->check_interval, [this] { RefreshCredentials(); });
}

void Listener::RefreshCredentials() {
  if (!options_.tls) return;
  const Result<bool> renewed = credentials_.Refresh(*options_.tls);
  std::optional<Error> unusable;
  if (!renewed.ok()) {
    unusable = renewed.error();
    unusable->message += "; the last good TLS files stay in use";
    if (unusable->code == ErrorCode::kUnavailable) {
      credentials_retry_.Start(kTlsFilesRetry, [this] { RefreshCredentials(); });
    }
  } else if (*renewed) {
    logger_.Info("TLS files reloaded", {{"listener", options_.name},
                                        {"serial", credentials_.serial()},
                                        {"expires", FormatTime(credentials_.expiry(), 0)}});
  }
  SetProblem(Subject::kTlsFiles, std::move(unusable));

  std::optional<Error> expired;
  if (credentials_.expiry() < WallNow()) {
    expired = {.message = "the certificate in use expired at " +
                          FormatTime(credentials_.expiry(), 0) + "; renew it",
               .source = options_.tls->cert_file};
  }
  SetProblem(Subject::kExpiry, std::move(expired));
  statistics_.SetCertificateExpiry(credentials_.expiry());
}

void Listener::FinishIfDrained() {
  if (stopped_ && !socket_ && connections_.empty()) std::exchange(stopped_, nullptr)();
}

void Listener::SetProblem(Subject subject, std::optional<Error> problem) {
  if (problem) problem->key = options_.name;
  {
    const std::lock_guard lock(mutex_);
    const auto known = problems_.find(subject);
    if (known == problems_.end() ? !problem : known->second == problem) return;
    problems_.erase(subject);
    if (problem) problems_.emplace(subject, *problem);
  }
  if (problem) logger_.Warn("a listener has a problem", {{"error", problem->ToString()}});
  changed_();
}

}  // namespace hotconf::http
