// Reads an agent's sources once, for `check` and `rollout`. Everything here blocks.
#pragma once

#include <string>
#include <vector>

#include "agent/engine/reload/supply.h"
#include "agent/host/runtime/agent_file.h"

namespace hotconf {

// Parsed supplies for the sources of `file`. With `manifest_paths`, configMap and secret sources
// are taken from those files, and no API server is contacted. A source that cannot be read is an
// error.
std::vector<Supply> Gather(const AgentFile& file, const RulesPtr& rules,
                           const std::vector<std::string>& manifest_paths, Errors& errors);

}  // namespace hotconf
