#include "agent/roles/debugger/role/role.h"

#include <fmt/core.h>

#include "agent/roles/debugger/role/replies.h"
#include "agent/roles/scheduling/policies.h"
#include "base/core/json.h"

namespace hotconf::debugger {
namespace {

// The key that turns its route on and off.
const char* KeyOf(Topic topic) { return topic == Topic::kPod ? "pods" : "placements"; }

}  // namespace

std::vector<Compiler> DebuggerPlan::compilers() const {
  if (!options_.pods) return {};
  return {scheduling::PoliciesCompiler()};
}

std::map<std::string, std::string> DebuggerPlan::fixed() const {
  std::map<std::string, std::string> settings = options_.server.fixed();
  settings[KeyOf(Topic::kPlacement)] = fmt::format("{}", options_.placements);
  settings[KeyOf(Topic::kPod)] = fmt::format("{}", options_.pods);
  return settings;
}

Result<std::unique_ptr<Role>> DebuggerPlan::Start(const Host& host) const {
  if (host.kube == nullptr) return Error{.message = "needs an API server", .key = "debugger"};
  auto role = std::make_unique<DebuggerRole>(host, options_);
  if (const Result<void> listening = role->Listen(); !listening.ok()) return listening.error();
  return role;
}

DebuggerRole::DebuggerRole(Host host, Options options)
    : host_(std::move(host)),
      options_(std::move(options)),
      body_limit_(options_.server.limits.body_bytes),
      worker_(host_.loop),
      reviewer_(*host_.kube, options_, host_.log.Get("debugger")) {
  const RouteContext context{host_, options_, worker_};
  if (options_.placements) routes_[Topic::kPlacement] = MakePlacementRoute(context);
  if (options_.pods) routes_[Topic::kPod] = MakePodRoute(context);
}

Result<void> DebuggerRole::Listen() {
  auto server =
      http::Server::Start(host_.loop, host_.log, options_.server, MakeService(), host_.changed);
  if (!server.ok()) return server.error();
  server_ = *std::move(server);
  return {};
}

void DebuggerRole::OnSnapshot(const SnapshotPtr& snapshot) {
  for (const auto& [topic, route] : routes_) route->OnSnapshot(snapshot);
}

void DebuggerRole::Reconfigure(const RolePlan& plan) {
  options_ = dynamic_cast<const DebuggerPlan&>(plan).options();
  body_limit_ = options_.server.limits.body_bytes;
  server_->Reconfigure(options_.server);
}

RoleHealth DebuggerRole::health() const {
  RoleHealth all{.problems = server_->problems()};
  for (const auto& [topic, route] : routes_) all.Add(route->health());
  return all;
}

void DebuggerRole::Describe(Json& status) const {
  status = {{"listen", server_->address().ToString()},
            {KeyOf(Topic::kPlacement), "off"},
            {KeyOf(Topic::kPod), "off"}};
  for (const auto& [topic, route] : routes_) {
    const std::string reason = route->unavailable();
    status[KeyOf(topic)] = reason.empty() ? "on" : reason;
  }
}

http::Service DebuggerRole::MakeService() {
  const auto admit = lifetime_.Guard(std::bind_front(&DebuggerRole::Admit, this));
  const auto handle = [&loop = host_.loop, admit](const http::ExchangePtr& exchange) {
    Result<Inquiry> inquiry = ReadInquiry(exchange->request());
    if (inquiry.ok()) {
      loop.Post(std::bind_front(admit, exchange, *std::move(inquiry)));
    } else {
      exchange->Reply(ErrorReply(400, inquiry.error().message));
    }
  };
  return {
      .routes = {std::string(kPlacementsRoute), std::string(kPodsRoute)},
      .make_handler = [handle] { return http::Handler(handle); },
      .screen = Screen,
      .refuse = [this](int status,
                       std::string_view why) { return RefuseFraming(status, why, body_limit_); }};
}

void DebuggerRole::Admit(const http::ExchangePtr& exchange, Inquiry inquiry) {
  if (static_cast<size_t>(slots_.use_count()) > options_.requests) {
    http::Response busy = ErrorReply(
        429,
        fmt::format("{} requests are in progress, which is debugger.limits.requests; try again",
                    options_.requests));
    busy.headers.emplace_back("Retry-After", "1");
    exchange->Reply(std::move(busy));
    return;
  }
  const JobPtr job = std::make_shared<const Job>(Job{exchange, std::move(inquiry), slots_});
  reviewer_.Review(exchange->request(), job->inquiry.right(),
                   [this, job](std::optional<http::Response> refusal) {
                     if (refusal) {
                       job->exchange->Reply(*std::move(refusal));
                     } else {
                       Answer(job);
                     }
                   });
}

void DebuggerRole::Answer(const JobPtr& job) {
  const Topic topic = job->inquiry.topic;
  if (const auto route = routes_.find(topic); route != routes_.end()) {
    route->second->Answer(job);
  } else {
    job->exchange->Reply(
        ErrorReply(501, fmt::format("this route is turned off by debugger.{}", KeyOf(topic))));
  }
}

}  // namespace hotconf::debugger
