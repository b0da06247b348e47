// How `run` and `check` are told what to read: an agent file, or paths.
#pragma once

#include <vector>

#include "agent/host/runtime/agent_file.h"

namespace hotconf {

// --config, PATH and --schema.
std::vector<Flag> SetupFlags();
// Wrong usage, if any.
Result<void> CheckSetupFlags(const Arguments& arguments);
// Blocks. The result is of use only if this adds no error.
AgentFile LoadSetup(const Arguments& arguments, const std::vector<Feature>& features,
                    Errors& errors);

}  // namespace hotconf
