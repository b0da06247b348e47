// What a node owes, from its state alone. Pure.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "agent/roles/static_pods/role/node_state.h"
#include "agent/roles/static_pods/role/options.h"
#include "agent/roles/static_pods/role/step.h"
#include "agent/roles/static_pods/role/turn.h"

namespace hotconf::staticpods {

// How long other nodes get to write to the Lease: to a new one, or after their probes have ended.
inline constexpr Duration kTimeToWrite = std::chrono::seconds(2);

struct Decision {
  Claim claim;
  std::vector<Step> steps;
  // The pause between rounds of probes. Each round calls for another decision, so no timer does.
  Duration probe_interval{};
};

// The state must be that after the steps of the last decision.
Decision Decide(const NodeState& state, const Options& options, TimePoint now);

// The components that may change, the next one first. An edit stops as a whole: there are none
// while any part of it is refused or halted.
std::vector<const ComponentStatus*> Changes(const NodeState& state);
Stake StakeOf(const NodeState& state, const ComponentStatus& change);
// Whether its goal failed while the node was ill, and is not to be tried again yet.
bool IsInconclusive(const ComponentStatus& status);

}  // namespace hotconf::staticpods
