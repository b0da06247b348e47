// The flags and variables of stakater/Reloader. Unlike the other tools, it has no agent file.
#pragma once

#include "agent/cli/dropin/options.h"
#include "agent/host/reloader/process.h"
#include "agent/role/command.h"
#include "base/core/log.h"

namespace hotconf::dropin {

struct ReloaderSetup {
  reloader::ProcessOptions process;
  LogFormat log_format = LogFormat::kText;
  LogLevel log_level = LogLevel::kInfo;
};

// Without `run`.
Command ReloaderCommand();
// The result is of no use if this adds an error.
ReloaderSetup ReadReloaderSetup(const Options& options);

}  // namespace hotconf::dropin
