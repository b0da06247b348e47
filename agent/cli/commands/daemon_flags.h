// What `run` and `exec` share: the flags of an agent's process.
#pragma once

#include <vector>

#include "agent/host/daemon/daemon.h"

namespace hotconf {

// --admin and --log-format.
std::vector<Flag> DaemonFlags();
// RunDaemon(), as those flags say.
ExitCode RunDaemonWith(const Arguments& arguments, DaemonOptions options);

}  // namespace hotconf
