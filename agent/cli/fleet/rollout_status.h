// `hotconf rollout status` and `history`.
#pragma once

#include "agent/cli/fleet/fleet.h"

namespace hotconf::fleet {

ExitCode ShowStatus(Fleet& fleet, const Arguments& arguments);
ExitCode ShowHistory(Fleet& fleet, const Arguments& arguments);

// As Fleet::Read(), but a Lease that does not exist, or has no source of that name, is an error.
Result<FleetState> ReadExisting(Fleet& fleet, const Arguments& arguments);

}  // namespace hotconf::fleet
