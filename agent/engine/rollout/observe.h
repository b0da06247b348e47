// The first half of Decide(): brings a node's record up to date with the facts. Private to this
// folder.
#pragma once

#include <optional>

#include "agent/engine/rollout/decision.h"

namespace hotconf::rollout {

struct Observed {
  bool retry = false;  // As in Decision.
  std::optional<WallTime> wake;
};

Observed Observe(Node& node, const Facts& facts);

}  // namespace hotconf::rollout
