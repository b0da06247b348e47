// An agent as a process: its loop, its signals, its service manager and its exit code.
#pragma once

#include <functional>

#include "agent/runtime/agent_file.h"
#include "base/log.h"

namespace hotconf {

struct DaemonOptions {
  // Called at the start and, on a worker, at each reload. See LoadAgentFile().
  std::function<AgentFile(Errors&)> load;
  bool once = false;  // Ends as soon as the outputs are written.
  Duration once_timeout{};
};

// Runs until SIGTERM or SIGINT, or until it turns out that it cannot start.
ExitCode RunDaemon(Log& log, const DaemonOptions& options);

}  // namespace hotconf
