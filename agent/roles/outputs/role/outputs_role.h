#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/outputs/role/output.h"
#include "agent/roles/outputs/role/plan.h"
#include "agent/roles/outputs/role/record.h"
#include "base/core/lifetime.h"
#include "base/loop/timer.h"

namespace hotconf::outputs {

// Runs the outputs side by side, and does what concerns them all. Control loop only.
class OutputsRole final : public Role {
 public:
  OutputsRole(Host host, const Plan& plan);

  void OnSnapshot(const SnapshotPtr& snapshot) override;
  // An output whose settings are as they were is left running. Another starts from its record.
  void Reconfigure(const RolePlan& plan) override;
  void Retry() override;
  RoleHealth health() const override;
  void Describe(Json& status) const override;
  void Measure(Metrics& metrics) const override;
  void Stop(const std::function<void()>& done) override;

 private:
  // Every failed `check` and `verify` is announced here, once.
  void OnRefusal(const Refusal& refusal) const;
  void OnOutputChanged();
  bool wants_release() const;
  void Release();
  void OnReleased(const Errors& errors);
  void FinishStopping();

  const Host host_;
  const Logger logger_;
  RecordKeeper keeper_;
  std::vector<std::unique_ptr<Output>> outputs_;
  bool ready_ = false;  // Stays true, so that a reconfiguration takes no pod out of service.
  bool releasing_ = false;
  Errors release_errors_;
  Backoff release_backoff_;
  Timer release_retry_;
  std::function<void()> on_stopped_;
  Timer stop_deadline_;
  Lifetime lifetime_;
};

}  // namespace hotconf::outputs
