#pragma once

#include <memory>
#include <mutex>

#include "agent/role/role.h"
#include "agent/roles/extender/binder.h"
#include "agent/roles/extender/handler.h"
#include "agent/roles/extender/labeler.h"
#include "agent/roles/extender/options.h"
#include "agent/roles/extender/tally.h"
#include "agent/roles/extender/waker.h"
#include "agent/roles/scheduling/live_cluster.h"
#include "base/http_server/server.h"

namespace hotconf::extender {

class ExtenderPlan : public RolePlan {
 public:
  explicit ExtenderPlan(Options options) : options_(std::move(options)) {}

  const Options& options() const { return options_; }

  std::vector<Compiler> compilers() const override { return {scheduling::PoliciesCompiler()}; }
  bool listens() const override { return true; }
  std::map<std::string, std::string> fixed() const override { return options_.server.fixed(); }
  Result<std::unique_ptr<Role>> Start(const Host& host) const override;

 private:
  Options options_;
};

// The scheduler extender: a server for the four verbs, and the parts that write to the cluster.
// Control loop only; the server's threads reach it through a Backend.
class Extender : public Role {
 public:
  Extender(const Host& host, const Options& options);
  Extender(const Extender&) = delete;
  Extender& operator=(const Extender&) = delete;
  ~Extender() override;

  // Must succeed before anything else is called.
  Result<void> Listen(const http::ServerOptions& options);

  void OnSnapshot(const SnapshotPtr& snapshot) override;
  void Reconfigure(const RolePlan& plan) override;
  RoleHealth health() const override;
  void Describe(Json& status) const override;
  void Measure(Metrics& metrics) const override;
  void Stop(const std::function<void()>& done) override;

 private:
  void Apply(const Options& options);
  Backend MakeBackend();
  void Bind(BindRequest request, const http::ExchangePtr& exchange);
  void LookAgain();

  Host host_;
  Logger logger_;
  std::shared_ptr<scheduling::LiveCluster> cluster_;
  Situation situation_;
  Duration bind_timeout_{};
  std::mutex mutex_;
  RequestLimits limits_;  // Guarded by mutex_.
  Tally tally_;
  Binder binder_;
  Waker waker_;
  Labeler labeler_;
  Lifetime lifetime_;
  std::unique_ptr<http::Server> server_;  // Last, because its threads use the rest.
};

}  // namespace hotconf::extender
