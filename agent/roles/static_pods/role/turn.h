#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/halt/halt.h"
#include "agent/roles/static_pods/role/lease_memory.h"
#include "agent/roles/static_pods/role/roll.h"
#include "base/kube/lease.h"

namespace hotconf::staticpods {

// How the component that is to change next stands, and so what the change can cost.
enum class Stake {
  kRunning,     // It waits until every other node is well.
  kDown,        // The change may be the cure, so it waits only for other changes.
  kInProgress,  // It replaces a write whose outcome is open, and needs only the turn.
};

// The nodes but `node` that keep such a change from starting.
std::vector<std::string> NodesInTheWay(const Roll& roll, const std::string& node, Stake stake);

// What one node wants of the Lease whose holder may restart a component. The turn never expires.
struct Claim {
  // What its probes have just shown.
  struct Answer {
    std::string call;
    std::vector<std::string> down;
  };

  std::string node;
  // The components and digests that it would write. With any, it takes the turn once that is free,
  // unless one of them is halted or a node is in the way.
  std::vector<std::pair<std::string, std::string>> changes;
  Stake stake = Stake::kRunning;
  std::string call;          // Its roll call, for when it has the turn.
  bool drop_silent = false;  // That call has lasted long enough.
  bool verifying = false;
  bool restoring = false;
  std::optional<Answer> answer;
  halt::Halts failures;
  LeaseMemory memory;
  size_t halts_kept = halt::kDefaultKept;

  // Returns whether it changed `lease`. Failures are recorded no later than the turn is given up.
  bool ApplyTo(kube::Lease& lease, WallTime now) const;
};

}  // namespace hotconf::staticpods
