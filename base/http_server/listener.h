#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/core/log.h"
#include "base/core/result.h"
#include "base/http_server/connection.h"
#include "base/http_server/credentials.h"
#include "base/http_server/descriptor_share.h"
#include "base/http_server/dispatcher.h"
#include "base/http_server/listening_socket.h"
#include "base/http_server/options.h"
#include "base/http_server/service.h"
#include "base/http_server/statistics.h"
#include "base/loop/fd_watch.h"
#include "base/loop/loop.h"
#include "base/loop/timer.h"

namespace hotconf::http {

// The side of a Server that runs on the serving loop: it accepts connections, owns them, and keeps
// them within the limits that they share. That loop's thread only, unless said otherwise.
class Listener {
 public:
  Listener(Loop& loop, Logger logger, ServerOptions options, Service service,
           std::function<void()> changed);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  // Returns the address that it has bound.
  Result<Address> Open();
  void Reconfigure(const ServerOptions& options);
  void Stop(std::function<void()> done);

  // Any thread.
  const std::shared_ptr<Inbox>& inbox() const { return inbox_; }
  Statistics& statistics() { return statistics_; }
  Errors problems() const;

  // For connections and exchanges.
  const ServerLimits& limits() const { return options_.limits; }
  const Service& service() const { return service_; }
  bool stopping() const { return stopping_; }
  // Shared, so its bytes last only until the connection's turn ends.
  std::span<char> read_buffer();
  void LendSpareBuffer(Body& body) { dispatcher_.LendSpareBuffer(body); }
  // Returns the reply if it is ready at once.
  std::optional<Response> Dispatch(const ExchangePtr& exchange);
  // Null unless that connection is still waiting for a reply.
  Connection* FindWaiting(uint64_t id) const;
  // Some connection has this deadline.
  void WakeBy(Connection::Clock::time_point deadline);
  // If too much is buffered now that `grown` has had its turn, aborts the connections that hold
  // most.
  void KeepWithinBudget(const Connection& grown);
  void ReportFailedHandshake(std::string_view reason);
  void Forget(uint64_t id);

 private:
  enum class Subject { kTlsFiles, kExpiry, kDescriptors };

  size_t MostConnections() const;
  void OnIncoming();
  // Returns whether there was one to accept.
  bool Accept();
  void MakeRoom(std::string_view reason);
  Connection* LeastDeserving() const;
  void OnShortage(int number);
  // Safe to walk while connections close.
  std::vector<Connection*> OpenConnections() const;
  void ExpireConnections();
  void WatchCredentials();
  void RefreshCredentials();
  void FinishIfDrained();
  void SetProblem(Subject subject, std::optional<Error> problem);

  Loop& loop_;
  const Logger logger_;
  ServerOptions options_;
  const Service service_;
  const std::function<void()> changed_;
  const std::shared_ptr<Inbox> inbox_;
  Statistics statistics_;
  Credentials credentials_;
  Dispatcher dispatcher_;
  std::vector<char> read_buffer_;

  const DescriptorShare share_;
  std::unique_ptr<ListeningSocket> socket_;
  std::unique_ptr<FdWatch> incoming_;
  uint64_t last_id_ = 0;
  std::unordered_map<uint64_t, std::unique_ptr<Connection>> connections_;
  std::vector<std::unique_ptr<Connection>> closed_;  // Until the calls into them have returned.

  Connection::Clock::time_point next_deadline_ = Connection::Clock::time_point::max();
  Connection::Clock::time_point next_handshake_warning_;
  Timer deadline_timer_;
  Timer credentials_timer_;
  Timer credentials_retry_;
  Timer pause_timer_;
  Timer shortage_timer_;
  Timer stop_timer_;
  bool stopping_ = false;
  std::function<void()> stopped_;

  mutable std::mutex mutex_;
  std::map<Subject, Error> problems_;  // Guarded by mutex_.
};

}  // namespace hotconf::http
