#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/static_pods/role/desired_pods.h"
#include "agent/roles/static_pods/role/health_watch.h"
#include "agent/roles/static_pods/role/memory_file.h"
#include "agent/roles/static_pods/role/node_state.h"
#include "agent/roles/static_pods/role/probe_round.h"
#include "agent/roles/static_pods/role/standing.h"
#include "agent/roles/static_pods/role/survey.h"
#include "base/kube/watched_lease.h"
#include "watchers/source/source.h"

namespace hotconf::staticpods {

struct StaticPodsPlan final : RolePlan {
  explicit StaticPodsPlan(Options read) : options(std::move(read)) {}

  std::vector<Compiler> compilers() const override { return {MakeCompiler(options)}; }
  std::map<std::string, std::string> fixed() const override;
  void AddRights(kube::Rights& rights) const override;
  Result<std::unique_ptr<Role>> Start(const Host& host) const override;

  const Options options;
};

// The driver. It feeds a NodeState with surveys of the disk, probes and the Lease, and carries out
// what Decide() makes of that. Control loop only.
class StaticPodsRole final : public Role {
 public:
  // Requires an API server.
  static MemoryFile MemoryFileFor(const Host& host, const Options& options);
  // `memory` is what that file gave.
  StaticPodsRole(const Host& host, const Options& options, std::string node,
                 const Result<LeaseMemory>& memory);

  void OnSnapshot(const SnapshotPtr& snapshot) override;
  void Reconfigure(const RolePlan& plan) override;
  void Retry() override;
  RoleHealth health() const override;
  void Describe(Json& status) const override;
  void Measure(Metrics& metrics) const override;

 private:
  struct Watch {
    uint64_t serial = 0;
    std::unique_ptr<HealthWatch> health;
  };

  void JoinLease(const Result<LeaseMemory>& memory);
  void Tune(const Options& options);
  // On its own, `run --once` prepares a node whose kubelet need not be running.
  bool blind() const { return host_.once && host_.kube == nullptr; }

  void OnInputChanged();
  void Refresh();
  void StartSurvey();
  void OnSurvey(Survey survey, uint64_t input);
  void OnLease();
  void SaveMemory();
  void StartProbes();
  void Advance();
  void WatchWrites();
  void OnVerdict(const ComponentStatus& status, const Result<void>& verdict);

  Errors LeaseProblems() const;
  Progress progress() const;
  void DescribeLease(Json& status) const;

  const Host host_;
  Options options_;  // The fixed ones are those that it started with.
  Logger logger_;
  NodeState state_;
  std::map<std::string, uint64_t> outcomes_ = {
      {"confirmed", 0}, {"unverified", 0}, {"restored", 0}};

  SnapshotPtr snapshot_;
  Findings patch_findings_;
  std::vector<Step> steps_;  // For the next survey.
  bool surveying_ = false;
  bool stale_ = false;           // Something happened after the last survey began.
  uint64_t input_ = 1;           // Grows when the goals or the manifests may have changed.
  uint64_t surveyed_input_ = 0;  // Its value when the last whole survey began.
  int patch_rereads_ = 0;

  MemoryFile memory_file_;
  LeaseMemory saved_memory_;  // What was last handed to the worker.
  std::optional<Error> save_fault_;

  Surveyor surveyor_;  // Worker only.
  Worker worker_;
  Worker socket_reader_;  // Apart, so that a slow disk cannot make a change miss its deadline.
  std::unique_ptr<Source> manifest_watch_;
  std::unique_ptr<Source> patch_watch_;
  std::unique_ptr<kube::WatchedLease> lease_;  // Null without an API server.
  std::map<std::string, Watch> watches_;       // Of the pending writes, by component.
  std::unique_ptr<ProbeRound> round_;
  uint64_t round_epoch_ = 0;
  Duration probe_interval_{};
  Timer next_round_;
  Timer retry_;
};

}  // namespace hotconf::staticpods
