#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/engine/rollout/report.h"
#include "base/kube/lease.h"
#include "base/loop/timer.h"

namespace hotconf::rollout {

// Keeps this agent's report in its Lease, which belongs to the pod that $POD_NAME and $POD_UID
// name. It writes only what is news and has lasted a moment. Loop thread only.
class Reporter {
 public:
  static void AddRights(const std::string& shared_lease, kube::Rights& rights);

  // The client must outlive it. `changed` is called when fault() may have changed.
  Reporter(kube::Client& client, const std::string& shared_lease, const std::string& node,
           std::function<void()> changed);

  void Tell(std::vector<SourceReport> sources);
  const std::optional<Error>& fault() const { return fault_; }

 private:
  void Write();

  const std::string label_;
  const std::optional<kube::PodReference> pod_;
  const std::function<void()> changed_;
  Report wanted_;
  Report written_;
  bool writing_ = false;
  std::optional<Error> fault_;
  Backoff backoff_;
  Timer timer_;
  kube::LeaseClient client_;
};

}  // namespace hotconf::rollout
