#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/engine/reload/engine.h"
#include "agent/host/runtime/agent_file.h"
#include "agent/host/runtime/cluster_link.h"
#include "agent/host/runtime/held_settings.h"
#include "agent/host/runtime/plan_watch.h"
#include "agent/host/runtime/releases.h"
#include "agent/host/runtime/role_set.h"

namespace hotconf {

struct AgentHealth {
  std::vector<std::string> waiting_for;
  Errors problems;
  bool rejected = false;  // The last attempt was.

  bool ready() const { return waiting_for.empty(); }
  bool degraded() const { return rejected || !problems.empty(); }
};

// The engine and the roles of one agent file, and what a reload of that file does to them. Control
// loop only. The loop must have stopped, or Stop() finished, before it is destroyed.
class Agent {
 public:
  struct Options {
    // Reads the agent file again, on a worker. See LoadAgentFile().
    std::function<AgentFile(Errors&)> load;
    bool once = false;  // See Host::once. No role that listens is started.
    std::function<void(const Errors&)> on_fatal = [](const Errors&) {};
    child::Supervisor* child = nullptr;  // Must outlive the agent.
  };

  // Each is optional.
  struct Observer {
    std::function<void()> on_change;                // Of anything that the accessors report.
    std::function<void(const AgentFile&)> on_file;  // A reload has put this file in force.
  };

  Agent(Loop& loop, Log& log, Options options);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent();

  // Call once, before anything else. After an error, only destroy the agent.
  [[nodiscard]] Errors Start(const AgentFile& file);
  // Observers must stay valid for as long as the loop runs.
  void Observe(Observer observer) { observers_.push_back(std::move(observer)); }
  // Reads the agent file, the schema and every source again. If a passing fault keeps a file from
  // being read, `done` hears of that, and the reload is tried again until the fault is over.
  void Reload(Engine::Done done);
  // Ends a rollback, and has the roles try again whatever they had given up on.
  void Resume(Engine::Done done);
  // Puts held values in force: all of them, if `request` names nothing.
  void Release(const ReleaseRequest& request, const Engine::Done& done);
  // Lets the roles finish what is in flight.
  void Stop(const std::function<void()>& done);
  // Has the observers told, once for all that changes in this turn of the loop.
  void Changed();

  Engine& engine() const { return *engine_; }
  const RoleSet& roles() const { return roles_; }
  const child::Supervisor* child() const { return options_.child; }
  AgentHealth health() const;
  // The held entries of `snapshot`, then the held settings of the agent file.
  std::vector<Hold> PendingRestart(const Snapshot& snapshot) const;

 private:
  // With `again`, the last try met a passing fault, and another such is no news.
  void Load(bool again, Engine::Done done);
  void LoadAgainSoon();
  void Reconfigure(const std::shared_ptr<const AgentFile>& file, const ClusterPtr& cluster,
                   const Engine::Done& done);
  void EndReconfiguration();
  void RefuseFile(const Errors& errors, const Engine::Done& done);
  void Adopt(const AgentFile& file, const RolePlans& plans, const ClusterPtr& cluster,
             const rollout::FleetOptions& fleet);
  // Has the roles' sections read again if a file that they name has changed, or if `anyway`.
  void RereadPlans(bool anyway);
  void OnPlansRead(RolePlans plans, Errors errors, bool interrupted);
  void OnSnapshot(const SnapshotPtr& snapshot);
  void TellRolesOfSources();
  AgentHealth HealthWithoutChild() const;

  Loop& loop_;
  Log& log_;
  const Options options_;
  std::vector<Observer> observers_;
  Timer tell_observers_{loop_};
  bool stopping_ = false;

  std::shared_ptr<const AgentFile> file_;  // In force.
  int reconfigurations_ = 0;               // Under way.
  bool plans_refused_ = false;             // The last rereading was.
  bool reread_again_ = false;              // Once those have ended.
  bool plans_interrupted_ = false;         // It was, by a passing fault.
  Backoff backoff_{std::chrono::milliseconds(100), std::chrono::seconds(2)};
  Timer load_retry_{loop_};
  Timer plans_retry_{loop_};
  SourceFacts source_facts_;
  uint64_t readings_ = 0;      // Of the agent file, by reloads. They may overlap.
  bool file_refused_ = false;  // The latest reading was.
  FixedSettings fixed_;        // As they are running.
  std::vector<Hold> held_settings_;

  net::HttpClient http_;
  ClusterLink cluster_{loop_, http_, log_};
  std::unique_ptr<StateDir> state_;
  std::unique_ptr<Engine> engine_;
  Services services_;
  std::unique_ptr<Host> host_;
  RoleSet roles_;
  PlanWatch plan_files_{loop_, [this] { RereadPlans(plans_refused_); }};
  Worker loader_;
};

}  // namespace hotconf
