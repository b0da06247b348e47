// The settings of the agent file that cannot change in a running process.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/host/runtime/agent_file.h"

namespace hotconf {

using FixedSettings = std::map<std::string, std::string>;  // By path: "extender.listen".

FixedSettings FixedSettingsOf(const AgentFile& file);
void SetFleetSettings(const rollout::FleetOptions& fleet, FixedSettings& settings);

// One hold for each difference. One that is among `earlier` keeps its time.
std::vector<Hold> HoldSettings(const FixedSettings& running, const FixedSettings& wanted,
                               const std::vector<Hold>& earlier);

// `wanted`, except that a role with fixed settings is neither added nor removed.
RolePlans PlansInForce(const RolePlans& running, const RolePlans& wanted);

}  // namespace hotconf
