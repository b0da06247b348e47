#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/roles/reloader/role/options.h"
#include "base/kube/listing.h"

namespace hotconf::reloader {

using WorkloadPtr = std::shared_ptr<const Workload>;

kube::Decoder WorkloadDecoder(WorkloadKind kind, const Settings& settings);

// Lists the workloads of one scope, of every kind at once. Loop thread only; it starts when it is
// made, and destroying it cancels it.
class Survey {
 public:
  struct Findings {
    std::map<WorkloadKey, WorkloadPtr> workloads;
    // Of these kinds, a workload that is not there may still exist.
    std::map<WorkloadKind, Error> failures;
  };

  // `done` may destroy this.
  Survey(kube::Client& client, const RoleOptions& options, const std::string& scope,
         std::function<void(Findings)> done);

 private:
  void OnListed(WorkloadKind kind, const kube::Listing::Outcome& outcome);
  void LendTemplates();

  const Settings& settings_;
  std::function<void(Findings)> done_;
  Findings findings_;
  std::map<WorkloadKind, std::unique_ptr<kube::Listing>> listings_;
};

}  // namespace hotconf::reloader
