// The HTTP/1.1 server behind every listener.
#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/core/lifetime.h"
#include "base/core/log.h"
#include "base/core/metrics.h"
#include "base/core/result.h"
#include "base/http_server/options.h"
#include "base/http_server/service.h"
#include "base/loop/loop.h"

namespace hotconf::http {

class Listener;

// Belongs to the thread of the loop that it is started with, where its callbacks run too.
class Server {
 public:
  // Listens before it returns. Fails if the address is taken or the TLS files do not fit together.
  // `changed` is called when problems() has changed.
  static Result<std::unique_ptr<Server>> Start(Loop& loop, Log& log, const ServerOptions& options,
                                               Service service,
                                               std::function<void()> changed = nullptr);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Closes every connection, and waits for a handler that is running. So declare a Server after
  // whatever its handlers use, and never destroy it from one of them.
  ~Server();

  // With the port that the system chose, if 0 was asked for.
  const Address& address() const { return address_; }

  // Takes the limits and TLS files of `options`. Files that do not fit leave the old ones serving,
  // and are a problem.
  void Reconfigure(const ServerOptions& options);

  // For RoleHealth: unusable TLS files, an expired certificate, no descriptors left.
  Errors problems() const;
  // The hotconf_http_* series of this listener.
  void Measure(Metrics& metrics) const;

  // Stops listening, finishes the requests in flight within `limits.stopTimeout`, and then calls
  // `done`, which may destroy the server.
  void Stop(std::function<void()> done);

 private:
  explicit Server(Loop& loop);
  Loop& serving_loop() const { return own_loop_ ? *own_loop_ : loop_; }
  // Wraps `callback` so that any thread can have it run on `loop_`, if the server still exists.
  std::function<void()> OnOwnersLoop(std::function<void()> callback) const;

  Loop& loop_;
  Lifetime lifetime_;
  Address address_;
  std::unique_ptr<Loop> own_loop_;
  std::unique_ptr<Listener> listener_;  // Belongs to serving_loop().
  std::thread thread_;
};

}  // namespace hotconf::http
