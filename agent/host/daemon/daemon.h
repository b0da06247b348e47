// An agent as a process: its loop, its signals, its service manager and its exit code.
#pragma once

#include <functional>

#include "agent/host/admin/extras.h"
#include "agent/host/runtime/agent_file.h"
#include "base/loop/log_stream.h"

namespace hotconf {

struct DaemonOptions {
  // Called at the start and, on a worker, at each reload. See LoadAgentFile().
  std::function<AgentFile(Errors&)> load;
  bool once = false;  // Ends as soon as the outputs are written.
  Duration once_timeout{};
  // With `once`, if set: the outputs make their calls too, and it ends when this is true, however
  // they went.
  std::function<bool(const Agent&)> calls_ended;
  admin::Extras extras;
  std::vector<std::string> program;  // With its arguments: the one to supervise, if any.
};

// Runs until SIGTERM or SIGINT, or until it turns out that it cannot start. With a `program`, it
// runs until that has ended, and returns its code.
ExitCode RunDaemon(LogStream& stream, const DaemonOptions& options);

}  // namespace hotconf
