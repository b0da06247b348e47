// What may be said of a node's static pods. Pure.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "agent/roles/static_pods/role/node_state.h"
#include "base/core/result.h"

namespace hotconf::staticpods {

enum class ComponentState {
  kCurrent,
  kWaiting,
  kVerifying,
  kRestoring,
  kHalted,
  kBlocked,
  kAbsent
};
// In that order.
inline constexpr std::array<std::string_view, 7> kComponentStateNames = {
    "current", "waiting", "verifying", "restoring", "halted", "blocked", "absent"};

ComponentState StateOf(const NodeState& state, const ComponentStatus& status);
// Why it is kBlocked.
Errors ProblemsOf(const ComponentStatus& status);
// Those of every component, and the halts, restores and other nodes that hold a change up.
Errors ProblemsOf(const NodeState& state);
// The node's own components that fail their probes.
Errors IllnessOf(const NodeState& state);

// How far the configuration that the components were compared with has come on this node.
struct Progress {
  enum class State { kDelivered, kWaiting, kFailed };
  static constexpr std::array<std::string_view, 3> kNames = {"delivered", "waiting", "failed"};

  State state = State::kDelivered;
  std::string reason;
};

Progress ProgressOf(const NodeState& state);

}  // namespace hotconf::staticpods
