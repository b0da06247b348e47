#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/admission/cluster_lists.h"
#include "agent/roles/admission/guard_spec.h"
#include "agent/roles/admission/routes.h"
#include "base/core/json.h"
#include "base/http_server/server.h"

namespace hotconf::admission {
namespace {

struct AdmissionPlan final : RolePlan {
  std::vector<Compiler> compilers() const override {
    if (!tolerations) return {};
    return {ClusterListsCompiler()};
  }

  bool listens() const override { return true; }
  std::map<std::string, std::string> fixed() const override {
    std::map<std::string, std::string> settings = server.fixed();
    settings.emplace("tolerations", tolerations ? "true" : "false");
    return settings;
  }

  void AddRights(kube::Rights& rights) const override {
    if (tolerations) TolerationWebhook::AddRights(rights);
    for (const guard::GuardSpec& guard : guards) {
      for (const SourceSpec& source : guard.sources) source.location->AddRights(rights);
    }
  }

  Result<std::unique_ptr<Role>> Start(const Host& host) const override;

  http::ServerOptions server;
  bool tolerations = true;
  WebhookLimits limits;
  std::vector<guard::GuardSpec> guards;
};

class AdmissionRole final : public Role {
 public:
  AdmissionRole(const Host& host, const AdmissionPlan& plan)
      : logger_(host.log.Get("admission")), decisions_(logger_), config_maps_(host, decisions_) {
    config_maps_.SetGuards(plan.guards);
    if (!plan.tolerations) return;
    tolerations_ = std::make_unique<TolerationWebhook>(host, decisions_, plan.limits);
    if (host.kube == nullptr) {
      logger_.Warn(
          "running without Kubernetes: namespace annotations are not read, and the lists of "
          "tolerations.yaml apply to every pod");
    }
  }

  Result<void> Listen(const Host& host, const http::ServerOptions& options) {
    auto server = http::Server::Start(
        host.loop, host.log, options,
        MakeService({host.store, logger_, decisions_, tolerations_.get(), config_maps_}),
        host.changed);
    if (!server.ok()) return server.error();
    server_ = *std::move(server);
    return {};
  }

  void OnSnapshot(const SnapshotPtr& /*snapshot*/) override {
    if (tolerations_) tolerations_->ResumeWaiting();
  }

  void Reconfigure(const RolePlan& next) override {
    const auto& plan = dynamic_cast<const AdmissionPlan&>(next);
    server_->Reconfigure(plan.server);
    config_maps_.SetGuards(plan.guards);
    if (tolerations_) tolerations_->SetLimits(plan.limits);
  }

  RoleHealth health() const override {
    RoleHealth health{.problems = server_->problems()};
    health.Add(config_maps_.health());
    if (tolerations_) health.Add(tolerations_->health());
    return health;
  }

  void Describe(Json& status) const override {
    status["listen"] = server_->address().ToString();
    if (tolerations_) tolerations_->Describe(status);
  }

  void Measure(Metrics& metrics) const override {
    server_->Measure(metrics);
    decisions_.Measure(metrics);
  }

  void Stop(const std::function<void()>& done) override { server_->Stop(done); }

 private:
  const Logger logger_;
  Decisions decisions_;
  ConfigMapWebhook config_maps_;
  std::unique_ptr<TolerationWebhook> tolerations_;  // Null if they are switched off.
  std::unique_ptr<http::Server> server_;
};

Result<std::unique_ptr<Role>> AdmissionPlan::Start(const Host& host) const {
  auto role = std::make_unique<AdmissionRole>(host, *this);
  if (const Result<void> listening = role->Listen(host, server); !listening.ok()) {
    return listening.error();
  }
  return role;
}

std::unique_ptr<RolePlan> ReadAdmissionPlan(const Reader& section, const PlanContext& context) {
  // A review holds an object twice, and JSON's escapes can make a 1 MiB ConfigMap 6 MiB.
  constexpr size_t kBodyBytes = 16 * kMiB;
  constexpr uint16_t kPort = 8443;
  section.Only({"listen", "tls", "unsafe", "limits", "tolerations", "guards"});
  auto plan = std::make_unique<AdmissionPlan>();
  plan->server = http::ReadServerOptions(section, context.base,
                                         {.name = "admission",
                                          .prompt = true,
                                          .listen = {.port = kPort},
                                          .limits = {.body_bytes = kBodyBytes}},
                                         {"tolerations", "readyTimeout", "lookupTimeout"});
  plan->tolerations = section["tolerations"].Bool(true);
  const Reader limits = section["limits"];
  const WebhookLimits usual;
  plan->limits = {.tolerations = limits["tolerations"].Size(usual.tolerations),
                  .ready_timeout = limits["readyTimeout"].Time(usual.ready_timeout),
                  .lookup_timeout = limits["lookupTimeout"].Time(usual.lookup_timeout)};
  plan->guards = guard::ReadGuards(section["guards"], context);
  return plan;
}

}  // namespace

// The `admission` section: the toleration webhooks and the ConfigMap guard.
Feature MakeFeature() {
  return {.section = "admission", .read = ReadAdmissionPlan, .compilers = {ClusterListsCompiler()}};
}

}  // namespace hotconf::admission
