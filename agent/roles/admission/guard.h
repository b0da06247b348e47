#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "agent/role/role.h"
#include "agent/roles/admission/guard_spec.h"
#include "agent/roles/admission/guarded_agent.h"
#include "agent/roles/admission/ruling.h"

namespace hotconf::guard {

// Judges an edit of a ConfigMap before it is stored, as this agent and each guarded one would judge
// it afterwards. It changes nothing. Control loop only.
class Guard {
 public:
  Guard(Host host, const std::vector<GuardSpec>& specs);

  // A guard whose spec is unchanged keeps its watches.
  void Reconfigure(const std::vector<GuardSpec>& specs);
  // Calls `done` later, unless a guard that it waits for is removed first.
  void Judge(const Proposal& proposal, std::function<void(const Ruling&)> done);
  RoleHealth health() const;

 private:
  struct Guarded {
    GuardSpec spec;
    std::unique_ptr<GuardedAgent> agent;
  };

  const Host host_;
  std::vector<Guarded> guarded_;
};

}  // namespace hotconf::guard
