#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "agent/roles/action/action.h"
#include "base/core/result.h"

namespace hotconf::action {

// With its start time, as a number can be used again.
using ProcessId = std::pair<pid_t, uint64_t>;
using ProcessIds = std::set<ProcessId>;

// One sending of a signal. By name, it reaches each process of that name whose parent has another:
// a server's master, and not its workers. Never signals this process or a process group.
//
// HUP, USR1 and USR2 are followed until they have been taken. A program that executes itself anew
// to reload, as HAProxy does, has no handler meanwhile, and drops what was sent in that time.
class SignalRound {
 public:
  // As in Supervised.
  struct Child {
    pid_t pid = 0;
    pid_t listed_pid = 0;
  };

  // `catchers` are those that are known to have had a handler. With `child`, it goes to that alone.
  SignalRound(SignalAction action, ProcessIds catchers, std::optional<Child> child = {})
      : action_(std::move(action)), catchers_(std::move(catchers)), child_(child) {}

  // Does what can be done now. Call it again shortly, until there is an outcome. Reads /proc.
  void Advance(Duration timeout);

  const std::optional<Result<void>>& outcome() const { return outcome_; }
  const ProcessIds& catchers() const { return catchers_; }

 private:
  struct Receiver {
    ProcessId id;
    bool sent = false;
    bool without_handler = false;  // At some time since then.
  };

  Result<bool> Deliver(Receiver& receiver, Duration waited, Duration timeout);

  SignalAction action_;
  ProcessIds catchers_;
  std::optional<Child> child_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::vector<Receiver> waiting_;
  Result<void> failure_;
  std::optional<Result<void>> outcome_;
};

}  // namespace hotconf::action
