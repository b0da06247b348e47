#include "agent/host/admin/listeners.h"

#include <algorithm>

#include "agent/host/admin/agent_metrics.h"
#include "agent/host/admin/default_socket.h"
#include "agent/host/admin/exposition.h"
#include "base/core/text.h"

namespace hotconf::admin {
namespace {

// A web page can have its own name resolve to 127.0.0.1, but its requests then carry that name.
bool NamesLoopback(std::string_view host) {
  Result<http::Address> address = http::Address::Parse(host);
  if (!address.ok()) address = http::Address::Parse(std::string(host) + ":80");
  return address.ok() && address->is_loopback();
}

void Dispatch(const std::vector<Route>& routes, const std::string& fallback,
              const http::ExchangePtr& exchange) {
  const http::Request& request = exchange->request();
  auto route = std::ranges::find(routes, request.path, &Route::path);
  if (route == routes.end()) route = std::ranges::find(routes, fallback, &Route::path);
  if (route == routes.end()) return exchange->Reply(ErrorResponse(404, "no such route"));
  if (route->method == (request.method == "HEAD" ? "GET" : request.method)) {
    return route->handle(exchange);
  }
  http::Response refusal = ErrorResponse(405, "this route takes " + route->method);
  refusal.headers.emplace_back("Allow", route->method);
  exchange->Reply(std::move(refusal));
}

http::Service ServiceOf(const std::vector<Route>& routes, const std::string& fallback = "") {
  http::Service service{.make_handler = [routes, fallback]() -> http::Handler {
    return [routes, fallback](const http::ExchangePtr& exchange) {
      Dispatch(routes, fallback, exchange);
    };
  }};
  for (const Route& route : routes) service.routes.push_back(route.path);
  return service;
}

// Any local user or web page can reach a TCP port.
std::optional<http::Response> ScreenTcp(const http::Request& head, size_t /*body_limit*/) {
  if (head.method != "GET" && head.method != "HEAD") {
    http::Response refusal =
        ErrorResponse(405, "over TCP the admin API only reads; use a unix: socket, or SIGHUP");
    refusal.headers.emplace_back("Allow", "GET");
    return refusal;
  }
  if (head.Header("Host").empty() || NamesLoopback(head.Header("Host"))) return std::nullopt;
  return ErrorResponse(403, "the admin API answers only to localhost or a loopback address");
}

}  // namespace

Listeners::Listeners(Loop& loop, LogStream& stream, Agent& agent, Extras extras)
    : loop_(loop),
      stream_(stream),
      log_(stream.log()),
      agent_(agent),
      extras_(std::move(extras)),
      api_(loop, agent) {
  agent.Observe({.on_file = [this](const AgentFile& file) {
    if (admin_) admin_->Reconfigure(file.admin);
    if (metrics_ && file.metrics) metrics_->Reconfigure(*file.metrics);
  }});
}

Result<void> Listeners::Start(const AgentFile& file) {
  if (Result<void> started = StartAdmin(file); !started.ok()) {
    if (file.admin_named) return started;
    log_.Get("admin").Warn(
        "running without the admin API; name an address in admin.listen or --admin",
        {{"error", started.error().ToString()}});
  }
  if (!file.metrics) return {};
  Result<void> started = StartMetrics(*file.metrics);
  if (started.ok() || !extras_.optional) return started;
  log_.Get("admin").Warn("running without the health and metrics routes",
                         {{"error", started.error().ToString()}});
  return {};
}

void Listeners::Stop(const std::function<void()>& done) {
  const auto stop = [](http::Server* server, const std::function<void()>& then) {
    if (server == nullptr) return then();
    server->Stop(then);
  };
  stop(admin_.get(), [this, stop, done] { stop(metrics_.get(), done); });
}

Result<void> Listeners::StartAdmin(const AgentFile& file) {
  http::ServerOptions options = file.admin;
  if (!file.admin_named) {
    const Result<std::filesystem::path> socket = PrepareDefaultSocket();
    if (!socket.ok()) return socket.error();
    options.listen = {.socket = *socket};
  }
  std::vector<Route> routes =
      api_.Routes(options.listen.is_unix() ? Audience::kOwner : Audience::kAnyone);
  for (Route& route : ProbeRoutes()) routes.push_back(std::move(route));
  http::Service service = ServiceOf(routes);
  if (!options.listen.is_unix()) service.screen = ScreenTcp;
  auto server = http::Server::Start(loop_, log_, options, std::move(service));
  if (!server.ok()) return server.error();
  admin_ = *std::move(server);
  return {};
}

Result<void> Listeners::StartMetrics(const http::ServerOptions& options) {
  const std::vector<Route> probes = ProbeRoutes();
  std::vector<Route> routes = probes;
  std::erase_if(routes,
                [this](const Route& route) { return extras_.aliases.contains(route.path); });
  for (const auto& [path, usual] : extras_.aliases) {
    routes.push_back({"GET", path, std::ranges::find(probes, usual, &Route::path)->handle});
  }
  if (extras_.trouble) {
    routes.push_back({"GET", "/healthz", [this](const http::ExchangePtr& exchange) {
                        const std::string trouble = extras_.trouble(agent_);
                        exchange->Reply(trouble.empty() ? http::TextResponse(200, "ok")
                                                        : http::TextResponse(503, trouble));
                      }});
  }
  if (extras_.admits) {
    for (Route& route : routes) route = Guarded(route);
  }
  auto server = http::Server::Start(loop_, log_, options, ServiceOf(routes, extras_.fallback));
  if (!server.ok()) return server.error();
  metrics_ = *std::move(server);
  return {};
}

Route Listeners::Guarded(Route route) {
  route.handle = [this, serve = route.handle](const http::ExchangePtr& exchange) {
    const std::string authorization(exchange->request().Header("Authorization"));
    doorkeeper_.Submit([this, authorization] { return extras_.admits(authorization); },
                       [serve, exchange](bool admitted) {
                         if (admitted) return serve(exchange);
                         http::Response refusal = http::TextResponse(401, "Unauthorized");
                         refusal.headers.emplace_back("WWW-Authenticate", "Basic");
                         exchange->Reply(std::move(refusal));
                       });
  };
  return route;
}

std::vector<Route> Listeners::ProbeRoutes() {
  const auto live = [](const http::ExchangePtr& exchange) {
    exchange->Reply(http::TextResponse(200, "ok"));
  };
  const auto ready = [this](const http::ExchangePtr& exchange) {
    const AgentHealth health = agent_.health();
    exchange->Reply(health.ready()
                        ? http::TextResponse(200, "ok")
                        : http::TextResponse(503, "waiting for " + Join(health.waiting_for, ", ")));
  };
  const auto metrics = [this](const http::ExchangePtr& exchange) {
    exchange->Reply({.content_type = kExpositionType,
                     .body = Expose([this](Metrics& scrape) { Measure(scrape); })});
  };
  return {{"GET", "/livez", live}, {"GET", "/readyz", ready}, {"GET", "/metrics", metrics}};
}

void Listeners::Measure(Metrics& scrape) const {
  MeasureAgent(agent_, scrape);
  scrape.Counter("hotconf_log_dropped_lines_total", "Lines that the log did not take.",
                 static_cast<double>(stream_.dropped_lines()), {});
  if (admin_) admin_->Measure(scrape);
  if (metrics_) metrics_->Measure(scrape);
  if (extras_.measure) extras_.measure(agent_, scrape);
}

}  // namespace hotconf::admin
