#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/outputs/role/output.h"
#include "agent/roles/outputs/role/plan.h"
#include "base/loop/timer.h"

namespace hotconf::outputs {

// Runs the outputs side by side. Control loop only.
class OutputsRole final : public Role {
 public:
  // `loaded` is what the state folder has, if there is one.
  OutputsRole(Host host, const Plan& plan, LoadedRecords loaded);

  static std::filesystem::path RecordPath(const Host& host);

  void OnSnapshot(const SnapshotPtr& snapshot) override;
  void OnSources(const SourceFacts& facts) override;
  // An output whose settings are as they were is left running. Another starts from its record.
  void Reconfigure(const RolePlan& plan) override;
  void Retry() override;
  RoleHealth health() const override;
  std::vector<OutputStatus> outputs() const override;
  std::vector<std::string> OutputsLacking(const std::string& key) const override;
  void AddIssuedInUse(IssuedObjects& objects) const override;
  void Describe(Json& status) const override;
  void Measure(Metrics& metrics) const override;
  void Stop(const std::function<void()>& done) override;

 private:
  void OnOutputChanged();

  const Host host_;
  SharedRecords shared_;
  SourceFacts sources_;
  std::vector<std::unique_ptr<Output>> outputs_;
  bool ready_ = false;  // Stays true, so that a reconfiguration takes no pod out of service.
  std::function<void()> on_stopped_;
  Timer stop_deadline_;
};

}  // namespace hotconf::outputs
