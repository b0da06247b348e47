#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/extender/binder.h"
#include "agent/roles/extender/handler.h"
#include "agent/roles/extender/labeler.h"
#include "agent/roles/extender/options.h"
#include "agent/roles/extender/reply.h"
#include "base/core/json.h"
#include "base/http_server/server.h"

namespace hotconf::extender {
namespace {

struct ExtenderPlan final : RolePlan {
  explicit ExtenderPlan(Options read) : options(std::move(read)) {}

  std::vector<Compiler> compilers() const override { return {scheduling::PoliciesCompiler()}; }
  bool listens() const override { return true; }
  std::map<std::string, std::string> fixed() const override { return options.server.fixed(); }
  void AddRights(kube::Rights& rights) const override {
    scheduling::LiveCluster::AddRights(options.cluster, rights);
    if (options.bind) Binder::AddRights(rights);
    if (options.wake_pods.enabled) Waker::AddRights(rights);
    if (options.node_labels.enabled && options.cluster.node_cache) {
      Labeler::AddRights(options.node_labels, rights);
    }
  }
  Result<std::unique_ptr<Role>> Start(const Host& host) const override;

  const Options options;
};

// The scheduler extender: a server for the four verbs, and the parts that write to the cluster.
// Control loop only; the server's threads reach it through a Backend.
class Extender final : public Role {
 public:
  Extender(const Host& host, const Options& options)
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
          "nodeCacheCapable and preempt need), bind, TASPolicy resources, the custom metrics API "
          "and node labels");
    }
  }
  ~Extender() override { cluster_->Listen(nullptr); }

  // Must succeed before anything else is called.
  Result<void> Listen(const http::ServerOptions& options) {
    const Backend backend{.store = host_.store,
                          .cluster = *cluster_,
                          .tally = tally_,
                          .waker = waker_,
                          .limits = std::bind_front(&Extender::limits, this),
                          .bind = std::bind_front(&Extender::Bind, this)};
    auto server =
        http::Server::Start(host_.loop, host_.log, options, MakeService(backend), host_.changed);
    if (!server.ok()) return server.error();
    server_ = *std::move(server);
    return {};
  }

  void OnSnapshot(const SnapshotPtr& snapshot) override { cluster_->OnSnapshot(snapshot); }

  void Reconfigure(const RolePlan& plan) override {
    const Options& options = dynamic_cast<const ExtenderPlan&>(plan).options;
    Apply(options);
    server_->Reconfigure(options.server);
  }

  RoleHealth health() const override {
    RoleHealth health = cluster_->health();
    health.Add({.problems = server_->problems()});
    health.Add({.problems = labeler_.problems()});
    if (const auto& problem = waker_.problem()) health.problems.push_back(*problem);
    return health;
  }

  void Describe(Json& status) const override {
    status["listen"] = server_->address().ToString();
    tally_.Describe(status);
    cluster_->Describe(status);
    status["binds"] = binder_.Describe();
    status["nodeLabels"] = labeler_.Describe();
    status["wakePods"] = waker_.Describe();
  }

  void Measure(Metrics& metrics) const override {
    server_->Measure(metrics);
    tally_.Measure(metrics);
    cluster_->Measure(metrics);
    binder_.Measure(metrics);
    labeler_.Measure(metrics);
    waker_.Measure(metrics);
  }

  void Stop(const std::function<void()>& done) override {
    server_->Stop([this, done] { labeler_.Stop(done); });
  }

 private:
  // Any thread.
  RequestLimits limits() {
    const std::lock_guard lock(mutex_);
    return limits_;
  }

  // Any thread.
  void Bind(const BindRequest& request, const http::ExchangePtr& exchange) {
    const auto reply = [exchange](const Result<void>& outcome) {
      exchange->Reply(ErrorReply(200, outcome.ok() ? "" : outcome.error().message));
    };
    host_.loop.Post(lifetime_.Guard([=, this] { binder_.Bind(request, reply); }));
  }

  void Apply(const Options& options) {
    {
      const std::lock_guard lock(mutex_);
      limits_ = options.limits;
    }
    binder_.Configure(options.bind, options.bind_timeout);
    waker_.Configure(options.wake_pods);
    labeler_.Configure(options.node_labels);
    cluster_->Configure(options.cluster);
  }

  void LookAgain() {
    const Situation before = std::exchange(situation_, {host_.store.Current(), cluster_->view()});
    if (before.snapshot != situation_.snapshot ||
        before.cluster->resources != situation_.cluster->resources) {
      const scheduling::Policies& policies = situation_.policies();
      const auto telemetry = TelemetryPoliciesInForce(policies, *situation_.cluster);
      std::vector<const scheduling::Policy*> in_force(telemetry.begin(), telemetry.end());
      for (const scheduling::Policy& policy : policies.node) in_force.push_back(&policy);
      tally_.Track(in_force);
    }
    waker_.OnChange(situation_);
    labeler_.OnChange(situation_);
  }

  Host host_;
  Logger logger_;
  std::shared_ptr<scheduling::LiveCluster> cluster_;
  Situation situation_;
  std::mutex mutex_;
  RequestLimits limits_;  // Guarded by mutex_.
  Tally tally_;
  Binder binder_;
  Waker waker_;
  Labeler labeler_;
  Lifetime lifetime_;
  std::unique_ptr<http::Server> server_;  // Last, because its threads use the rest.
};

Result<std::unique_ptr<Role>> ExtenderPlan::Start(const Host& host) const {
  auto role = std::make_unique<Extender>(host, options);
  if (const auto bound = role->Listen(options.server); !bound.ok()) return bound.error();
  return role;
}

}  // namespace

// The `extender` section, and the check of `extender.yaml`.
Feature MakeFeature() {
  return {.section = "extender",
          .read =
              [](const Reader& section, const PlanContext& context) {
                return std::make_unique<ExtenderPlan>(ReadOptions(section, context));
              },
          .compilers = {scheduling::PoliciesCompiler()}};
}

}  // namespace hotconf::extender
