// What a status says of the newest edit's way to the programs. Pure.
#pragma once

#include <optional>

#include "agent/cli/commands/wait_goal.h"

namespace hotconf {

// A failure, if a source's newest content is halted, undone or has failed on this node.
std::optional<WaitProgress> StoppedRollout(const Json& source);
// Whether the sources' newest content is in force, as far as a restart is not needed for that.
WaitProgress TowardsNewestEdit(const Json& status);
// Whether every output has delivered what is in force.
WaitProgress TowardsDelivery(const Json& status);
// Whether every output has either put it in place, or failed to.
WaitProgress TowardsPlacement(const Json& status);
// The same, but only to have it in place will do.
WaitProgress TowardsFiles(const Json& status);
// Of some `pendingRestart`: a wait while hotconf is restarting the programs itself.
WaitProgress TowardsRestart(const Json& holds);

}  // namespace hotconf
