#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>

#include "agent/host/runtime/agent_file.h"
#include "base/core/lifetime.h"

namespace hotconf {

// The running roles, by section. Control loop only.
class RoleSet {
 public:
  // Starts, reconfigures and stops roles until they are those of `plans`. One that cannot start is
  // a problem, and is tried again by the next call. `host` must outlive the set.
  void Apply(const RolePlans& plans, const Host& host);
  // Calls `done` once every role has stopped.
  void Stop(const std::function<void()>& done);

  const RolePlans& plans() const { return plans_; }
  const Errors& start_failures() const { return start_failures_; }
  RoleHealth health() const;
  std::vector<OutputStatus> outputs() const;
  void ForEach(const std::function<void(Role&)>& visit) const;
  // Sets the member of `status` for each role.
  void Describe(Json& status) const;

 private:
  void Retire(std::unique_ptr<Role> role, Loop& loop);

  RolePlans plans_;
  Errors start_failures_;
  std::map<std::string, std::unique_ptr<Role>> roles_;
  std::list<std::unique_ptr<Role>> retiring_;
  Lifetime lifetime_;
};

}  // namespace hotconf
