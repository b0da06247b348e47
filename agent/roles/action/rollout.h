#pragma once

#include <functional>
#include <string>

#include "agent/roles/action/action.h"
#include "base/core/result.h"
#include "base/kube/client.h"
#include "base/kube/rights.h"

namespace hotconf::action {

// Makes a workload's pod template carry `digest`, which rolls its pods unless it did already. The
// patch is conditional on what was read, so of many agents with one digest, one writes. It fails
// while the workload keeps the template from its pods. Loop thread only. Destroying it cancels it,
// and `done` may do that.
class Rollout {
 public:
  using Done = std::function<void(Result<void>)>;

  static void AddRights(const RolloutAction& action, kube::Rights& rights);

  Rollout(kube::Client& client, const RolloutAction& action, std::string digest, Duration timeout,
          Done done);

 private:
  void Read();
  void Patch(const std::string& workload);
  void Finish(const Result<kube::ApiResponse>& answer);

  kube::Client& client_;
  const std::string path_;
  const std::string annotation_;
  const std::string digest_;
  const Duration timeout_;
  Done done_;
  bool conflicted_ = false;
  net::Call call_;
};

}  // namespace hotconf::action
