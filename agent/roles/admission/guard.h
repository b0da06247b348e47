#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "agent/engine/reload/engine.h"
#include "agent/role/role.h"
#include "agent/roles/admission/guard_spec.h"
#include "agent/roles/admission/ruling.h"
#include "base/core/log.h"

namespace hotconf::guard {

// Judges an edit of a ConfigMap before it is stored, as this agent and each guarded one would judge
// it afterwards. It changes nothing. Control loop only.
class Guard {
 public:
  Guard(const Host& host, const std::vector<GuardSpec>& specs);

  // A guard whose spec is unchanged keeps its watches.
  void Reconfigure(const std::vector<GuardSpec>& specs);
  // Calls `done` later, unless a guard that it waits for is removed first.
  void Judge(const Proposal& proposal, std::function<void(const Ruling&)> done);
  // Of the guarded sources alone. That their content is invalid or absent is for their own agent to
  // report.
  RoleHealth health() const;

 private:
  struct Guarded {
    GuardSpec spec;
    std::unique_ptr<Engine> engine;  // Publishes to nobody.
  };

  Engine& own_engine_;
  const Connections connections_;
  const std::function<void()> changed_;
  Log silence_;  // Another agent's reloads are not to be taken for ours.
  std::vector<Guarded> guarded_;
};

}  // namespace hotconf::guard
