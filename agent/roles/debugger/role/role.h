#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/debugger/role/access.h"
#include "agent/roles/debugger/role/options.h"
#include "agent/roles/debugger/role/route.h"
#include "base/core/lifetime.h"
#include "base/http_server/server.h"
#include "base/loop/worker.h"

namespace hotconf::debugger {

class DebuggerPlan : public RolePlan {
 public:
  explicit DebuggerPlan(Options options) : options_(std::move(options)) {}

  const Options& options() const { return options_; }

  std::vector<Compiler> compilers() const override;
  bool listens() const override { return true; }
  std::map<std::string, std::string> fixed() const override;
  Result<std::unique_ptr<Role>> Start(const Host& host) const override;

 private:
  Options options_;
};

// A request is read on the server's threads, reviewed and looked up on the control loop, and
// explained on a worker. Only the last step takes longer in a larger cluster.
class DebuggerRole : public Role {
 public:
  // Requires host.kube.
  DebuggerRole(Host host, Options options);
  Result<void> Listen();

  void OnSnapshot(const SnapshotPtr& snapshot) override;
  void Reconfigure(const RolePlan& plan) override;
  RoleHealth health() const override;
  void Describe(Json& status) const override;
  void Measure(Metrics& metrics) const override { server_->Measure(metrics); }
  void Stop(const std::function<void()>& done) override { server_->Stop(done); }

 private:
  http::Service MakeService();
  void Admit(const http::ExchangePtr& exchange, Inquiry inquiry);
  void Answer(const JobPtr& job);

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

}  // namespace hotconf::debugger
