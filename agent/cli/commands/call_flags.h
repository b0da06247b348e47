// `run PATH --check ... --signal ...`: flags that stand for an agent file with one output.
#pragma once

#include <vector>

#include "agent/host/runtime/agent_file.h"

namespace hotconf {

// --check, --exec, --signal and --pid-file.
std::vector<Flag> CallFlags();
bool HasCallFlags(const Arguments& arguments);
// The agent file that they and the PATHs stand for. The error is wrong usage.
Result<Node> AgentFileOfCallFlags(const Arguments& arguments);

}  // namespace hotconf
