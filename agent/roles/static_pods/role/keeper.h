#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/static_pods/role/health_watch.h"
#include "agent/roles/static_pods/role/slot.h"
#include "agent/roles/static_pods/role/wishes.h"
#include "base/kube/watched_lease.h"
#include "watchers/source/source.h"

namespace hotconf::staticpods {

struct StaticPodsPlan final : RolePlan {
  explicit StaticPodsPlan(Options read) : options(std::move(read)) {}

  std::vector<Compiler> compilers() const override { return {MakeCompiler(options)}; }
  std::map<std::string, std::string> fixed() const override;
  Result<std::unique_ptr<Role>> Start(const Host& host) const override;

  const Options options;
};

// The role. Any event leads to a survey of the disk on the worker, and each survey to at most one
// step: take the turn, write, watch, restore, give the turn up. Control loop only.
class Keeper final : public Role {
 public:
  Keeper(const Host& host, const Options& options, std::string node);

  void OnSnapshot(const SnapshotPtr& snapshot) override;
  void Reconfigure(const RolePlan& plan) override;
  void Retry() override;
  RoleHealth health() const override;
  void Describe(Json& status) const override;
  void Measure(Metrics& metrics) const override;

 private:
  // Runs on the worker. The goal is null while there is none.
  using Action = std::function<Result<void>(Slot&, const Goal*)>;
  using Actions = std::vector<std::pair<std::string, Action>>;

  struct Survey {
    std::vector<Outlook> outlooks;  // In the order of the agent file.
    Findings patch_folder;
  };
  // What a survey is given.
  struct Inputs {
    SnapshotPtr snapshot;
    std::optional<SourceState> patch_folder;
  };

  void Act(const std::string& component, Action action);
  void Refresh();
  void StartSurvey();
  Survey RunSurvey(const Inputs& inputs, const Actions& actions);
  void OnSurvey(Survey survey);

  void Decide();
  void WatchHealth();
  void OnVerdict(const Outlook& outlook, const Result<void>& verdict);
  std::vector<const Outlook*> Changes() const;
  bool HasTurn() const;

  const Outlook* Pending() const;
  halt::Halts SharedHalts() const;
  std::optional<halt::Halt> HaltOf(const Outlook& outlook) const;
  std::string_view StateOf(const Outlook& outlook) const;
  Errors LeaseProblems() const;

  const Host host_;
  const Options options_;  // Those that are fixed; the worker reads them too.
  const std::string node_;
  Options tuning_;  // Those that a reload may change.
  Logger logger_;

  SnapshotPtr snapshot_;
  Survey survey_;
  Actions actions_;  // For the next survey.
  bool surveying_ = false;
  bool stale_ = false;  // Something happened after the last survey began.
  std::map<std::string, uint64_t> outcomes_ = {{"confirmed", 0}, {"restored", 0}};

  std::map<std::string, Slot> slots_;  // Worker only.
  Worker worker_;
  std::unique_ptr<Source> manifest_watch_;
  std::unique_ptr<Source> patch_watch_;
  std::unique_ptr<kube::WatchedLease> lease_;  // Null without an API server.
  std::unique_ptr<HealthWatch> health_watch_;
  std::pair<std::string, uint64_t> watched_;  // Its component and serial.
  Timer retry_;
};

}  // namespace hotconf::staticpods
