#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "agent/host/admin/api.h"
#include "agent/host/admin/extras.h"
#include "agent/host/runtime/agent.h"
#include "base/http_server/server.h"
#include "base/loop/log_stream.h"

namespace hotconf::admin {

// The admin and metrics listeners of a started agent. Both run on the control loop, so an answer to
// /livez shows that it turns.
class Listeners {
 public:
  Listeners(Loop& loop, LogStream& stream, Agent& agent, Extras extras);

  // Fails if an address that the file names cannot be used. If only the default socket cannot, the
  // agent goes on without it, with a warning.
  Result<void> Start(const AgentFile& file);
  void Stop(const std::function<void()>& done);

 private:
  Result<void> StartAdmin(const AgentFile& file);
  Result<void> StartMetrics(const http::ServerOptions& options);
  std::vector<Route> ProbeRoutes();
  void Measure(Metrics& scrape) const;
  Route Guarded(Route route);

  Loop& loop_;
  const LogStream& stream_;
  Log& log_;
  Agent& agent_;
  const Extras extras_;
  Api api_;
  Worker doorkeeper_{loop_};
  std::unique_ptr<http::Server> admin_;
  std::unique_ptr<http::Server> metrics_;
};

}  // namespace hotconf::admin
