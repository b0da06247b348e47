#pragma once

#include <functional>
#include <string>

#include "agent/roles/reloader/decision/decision.h"
#include "agent/roles/reloader/role/api.h"
#include "agent/roles/reloader/role/ledger.h"

namespace hotconf::reloader {

struct Outcome {
  enum class Kind {
    kDone,
    kOvertaken,  // The workload is no longer as it was listed, so the decision is void.
    kFailed,
  };

  Kind kind = Kind::kDone;
  Patched patched;
  std::string error;
};

// The requests of one step. Loop thread only; destroying it cancels them.
class Action {
 public:
  using Done = std::function<void(const Outcome&)>;

  // `done` may destroy this.
  Action(Writer& writer, Ledger& ledger, const Settings& settings, Done done);

  // Both must outlive it.
  void Take(const Workload& workload, const Plan& plan);
  // For a Job that has been deleted, and whose record has a successor.
  void CreateSuccessor(const WorkloadKey& job);

 private:
  using Answer = Result<kube::ApiResponse>;

  void Patch(const Workload& workload, const Plan& plan);
  void MakeJob(const Workload& workload, const Plan& plan, const Answer& whole);
  void BeginReplacing(const WorkloadKey& job, const std::string& successor);
  void DeleteJob(const WorkloadKey& job);
  void SetSuccessor(const WorkloadKey& job, std::string successor);
  void Fail(const Answer& answer);
  void Finish(const Outcome& outcome);

  Writer& writer_;
  Ledger& ledger_;
  const Settings& settings_;
  Done done_;
  net::Call call_;
  Lifetime lifetime_;
};

}  // namespace hotconf::reloader
