// The commands that read and write a fleet's rollout Lease.
#pragma once

#include <vector>

#include "agent/role/role.h"

namespace hotconf::fleet {

// `rollout` and what follows it. `features` must outlive them.
std::vector<Command> RolloutCommands(const std::vector<Feature>& features);

}  // namespace hotconf::fleet
