#include "agent/roles/extender/extender.h"

#include <utility>

#include "agent/roles/extender/reply.h"
#include "base/core/json.h"

namespace hotconf::extender {

Result<std::unique_ptr<Role>> ExtenderPlan::Start(const Host& host) const {
  auto role = std::make_unique<Extender>(host, options_);
  if (const auto listening = role->Listen(options_.server); !listening.ok()) {
    return listening.error();
  }
  return role;
}

Extender::Extender(const Host& host, const Options& options)
    : host_(host),
      logger_(host.log.Get("extender")),
      cluster_(scheduling::LiveCluster::Of(host)),
      tally_(logger_),
      binder_(host.kube, logger_),
      waker_(host, logger_),
      labeler_(host, logger_) {
  cluster_->Listen([this] { LookAgain(); });
  Apply(options);
  if (host.kube == nullptr) {
    logger_.Info(
        "no Kubernetes API is configured, so the extender does without the Node cache (which "
        "nodeCacheCapable and preempt need), bind, TASPolicy resources, the custom metrics API and "
        "node labels");
  }
}

Extender::~Extender() { cluster_->Listen(nullptr); }

Result<void> Extender::Listen(const http::ServerOptions& options) {
  Result<std::unique_ptr<http::Server>> server = http::Server::Start(
      host_.loop, host_.log, options, MakeService(MakeBackend()), host_.changed);
  if (!server.ok()) return server.error();
  server_ = *std::move(server);
  return {};
}

Backend Extender::MakeBackend() {
  return {.store = host_.store,
          .cluster = [this] { return cluster_->view(); },
          .limits =
              [this] {
                const std::lock_guard lock(mutex_);
                return limits_;
              },
          .judged =
              [this](const scheduling::Pod& pod, auto nodes, const Verdicts& verdicts) {
                tally_.Add(pod, verdicts);
                waker_.Note(pod, nodes, verdicts);
              },
          .bind =
              [this](const BindRequest& request, const http::ExchangePtr& exchange) {
                host_.loop.Post(lifetime_.Guard([=, this] { Bind(request, exchange); }));
              }};
}

void Extender::Bind(BindRequest request, const http::ExchangePtr& exchange) {
  binder_.Bind(std::move(request), bind_timeout_, [exchange](const Result<void>& outcome) {
    exchange->Reply(ErrorReply(200, outcome.ok() ? "" : outcome.error().message));
  });
}

void Extender::Apply(const Options& options) {
  {
    const std::lock_guard lock(mutex_);
    limits_ = options.limits;
  }
  bind_timeout_ = options.bind_timeout;
  waker_.Configure(options.wake_pods);
  labeler_.Configure(options.node_labels);
  cluster_->Configure(options.cluster);
}

void Extender::Reconfigure(const RolePlan& plan) {
  const Options& options = dynamic_cast<const ExtenderPlan&>(plan).options();
  Apply(options);
  server_->Reconfigure(options.server);
}

void Extender::OnSnapshot(const SnapshotPtr& snapshot) { cluster_->OnSnapshot(snapshot); }

void Extender::LookAgain() {
  const Situation before = std::exchange(situation_, {host_.store.Current(), cluster_->view()});
  if (before.snapshot != situation_.snapshot ||
      before.cluster->resources != situation_.cluster->resources) {
    const auto telemetry = TelemetryPoliciesInForce(situation_.policies(), *situation_.cluster);
    std::vector<const scheduling::Policy*> policies(telemetry.begin(), telemetry.end());
    for (const scheduling::Policy& policy : situation_.policies().node) policies.push_back(&policy);
    tally_.Track(policies);
  }
  waker_.OnChange(situation_);
  labeler_.OnChange(situation_);
}

RoleHealth Extender::health() const {
  RoleHealth health = cluster_->health();
  health.Add({.problems = server_->problems()});
  health.Add({.problems = labeler_.problems()});
  if (const auto& problem = waker_.problem()) health.problems.push_back(*problem);
  return health;
}

void Extender::Describe(Json& status) const {
  status["listen"] = server_->address().ToString();
  tally_.Describe(status);
  cluster_->Describe(status);
  status["binds"] = binder_.Describe();
  status["nodeLabels"] = labeler_.Describe();
  status["wakePods"] = waker_.Describe();
}

void Extender::Measure(Metrics& metrics) const {
  server_->Measure(metrics);
  tally_.Measure(metrics);
  cluster_->Measure(metrics);
  binder_.Measure(metrics);
  labeler_.Measure(metrics);
  waker_.Measure(metrics);
}

void Extender::Stop(const std::function<void()>& done) {
  server_->Stop([this, done] { labeler_.Stop(done); });
}

}  // namespace hotconf::extender
