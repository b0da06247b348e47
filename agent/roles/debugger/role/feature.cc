#include <fmt/core.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/debugger/role/access.h"
#include "agent/roles/debugger/role/commands.h"
#include "agent/roles/debugger/role/hub_cache.h"
#include "agent/roles/debugger/role/replies.h"
#include "agent/roles/debugger/role/route.h"
#include "agent/roles/scheduling/policies.h"
#include "base/core/json.h"
#include "base/core/lifetime.h"
#include "base/core/text.h"
#include "base/http_server/server.h"

namespace hotconf::debugger {
namespace {

// The key that turns its route on and off.
const char* KeyOf(Topic topic) { return topic == Topic::kPod ? "pods" : "placements"; }

http::Response RetrySoonReply(int status, std::string_view message) {
  http::Response response = ErrorReply(status, message);
  response.headers.emplace_back("Retry-After", "1");
  return response;
}

struct DebuggerPlan final : RolePlan {
  explicit DebuggerPlan(Options read) : options(std::move(read)) {}

  std::vector<Compiler> compilers() const override {
    if (!options.pods) return {};
    return {scheduling::PoliciesCompiler()};
  }
  bool listens() const override { return true; }
  std::map<std::string, std::string> fixed() const override {
    std::map<std::string, std::string> settings = options.server.fixed();
    settings[KeyOf(Topic::kPlacement)] = fmt::format("{}", options.placements);
    settings[KeyOf(Topic::kPod)] = fmt::format("{}", options.pods);
    return settings;
  }
  void AddRights(kube::Rights& rights) const override {
    AccessReviewer::AddRights(rights);
    if (options.placements) HubCache::AddRights(rights);
    if (options.pods) AddPodRouteRights(/*alone=*/!options.has_extender, rights);
  }
  Result<std::unique_ptr<Role>> Start(const Host& host) const override;

  const Options options;
};

// A request is read on the server's threads, reviewed and looked up on the control loop, and
// explained on a worker. Only the last step takes longer in a larger cluster.
class DebuggerRole final : public Role {
 public:
  // Requires host.kube.
  DebuggerRole(Host host, Options options)
      : host_(std::move(host)),
        options_(std::move(options)),
        body_limit_(options_.server.limits.body_bytes),
        worker_(host_.loop),
        reviewer_(*host_.kube, options_, host_.log.Get("debugger")) {
    const RouteContext context{host_, options_, worker_};
    if (options_.placements) routes_[Topic::kPlacement] = MakePlacementRoute(context);
    if (options_.pods) routes_[Topic::kPod] = MakePodRoute(context);
  }

  Result<void> Listen() {
    auto server =
        http::Server::Start(host_.loop, host_.log, options_.server, MakeService(), host_.changed);
    if (!server.ok()) return server.error();
    server_ = *std::move(server);
    return {};
  }

  void OnSnapshot(const SnapshotPtr& snapshot) override {
    for (const auto& [topic, route] : routes_) route->OnSnapshot(snapshot);
  }

  void Reconfigure(const RolePlan& plan) override {
    options_ = dynamic_cast<const DebuggerPlan&>(plan).options;
    body_limit_ = options_.server.limits.body_bytes;
    server_->Reconfigure(options_.server);
  }

  RoleHealth health() const override {
    RoleHealth all{.problems = server_->problems()};
    for (const auto& [topic, route] : routes_) all.Add(route->health());
    return all;
  }

  void Describe(Json& status) const override {
    status = {{"listen", server_->address().ToString()},
              {KeyOf(Topic::kPlacement), "off"},
              {KeyOf(Topic::kPod), "off"}};
    for (const auto& [topic, route] : routes_) {
      const std::string reason = route->unavailable();
      status[KeyOf(topic)] = reason.empty() ? "on" : reason;
    }
  }

  void Measure(Metrics& metrics) const override { server_->Measure(metrics); }
  void Stop(const std::function<void()>& done) override { server_->Stop(done); }

 private:
  http::Service MakeService() {
    const auto admit = lifetime_.Guard(std::bind_front(&DebuggerRole::Admit, this));
    const auto handle = [&loop = host_.loop, admit](const http::ExchangePtr& exchange) {
      Result<Inquiry> inquiry = ReadInquiry(exchange->request());
      if (!inquiry.ok()) return exchange->Reply(ErrorReply(400, inquiry.error().message));
      loop.Post(std::bind_front(admit, exchange, *std::move(inquiry)));
    };
    return {
        .routes = {std::string(kPlacementsRoute), std::string(kPodsRoute)},
        .make_handler = [handle] { return http::Handler(handle); },
        .screen = Screen,
        .refuse = [this](int status,
                         std::string_view why) { return RefuseFraming(status, why, body_limit_); }};
  }

  void Admit(const http::ExchangePtr& exchange, Inquiry inquiry) {
    if (static_cast<size_t>(slots_.use_count()) > options_.requests) {
      const std::string busy =
          fmt::format("{} requests are in progress, which is debugger.limits.requests; try again",
                      options_.requests);
      return exchange->Reply(RetrySoonReply(429, busy));
    }
    const JobPtr job = std::make_shared<const Job>(Job{exchange, std::move(inquiry), slots_});
    reviewer_.Review(exchange->request(), job->inquiry.right(),
                     [this, job](std::optional<http::Response> refusal) {
                       if (!refusal) refusal = WhyNotNow(job->inquiry.topic);
                       if (refusal) return job->exchange->Reply(*std::move(refusal));
                       routes_.at(job->inquiry.topic)->Answer(job);
                     });
  }

  // Nothing if the route can answer.
  std::optional<http::Response> WhyNotNow(Topic topic) const {
    if (!routes_.contains(topic)) {
      return ErrorReply(501, fmt::format("this route is turned off by debugger.{}", KeyOf(topic)));
    }
    const Route& route = *routes_.at(topic);
    if (const std::string why = route.unavailable(); !why.empty()) return ErrorReply(501, why);
    const std::vector<std::string> waiting_for = route.waiting_for();
    if (waiting_for.empty()) return std::nullopt;
    return RetrySoonReply(503, "not ready: waiting for " + Join(waiting_for, ", "));
  }

  const Host host_;
  Options options_;
  std::atomic<size_t> body_limit_;  // For the server's thread.
  // Each job in progress holds a copy.
  const std::shared_ptr<const void> slots_ = std::make_shared<bool>();
  Worker worker_;
  std::map<Topic, std::unique_ptr<Route>> routes_;
  AccessReviewer reviewer_;
  Lifetime lifetime_;
  std::unique_ptr<http::Server> server_;
};

Result<std::unique_ptr<Role>> DebuggerPlan::Start(const Host& host) const {
  if (host.kube == nullptr) return Error{.message = "needs an API server", .key = "debugger"};
  auto role = std::make_unique<DebuggerRole>(host, options);
  if (const Result<void> listening = role->Listen(); !listening.ok()) return listening.error();
  return role;
}

}  // namespace

// The `debugger` section, and the commands `placement explain` and `pod explain`.
Feature MakeFeature() {
  return {.section = "debugger",
          .read =
              [](const Reader& section, const PlanContext& context) {
                return std::make_unique<DebuggerPlan>(ReadOptions(section, context));
              },
          .commands = {PlacementExplainCommand(), PodExplainCommand()}};
}

}  // namespace hotconf::debugger
