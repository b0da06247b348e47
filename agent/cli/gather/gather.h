// Reads an agent's sources once, for `check` and `rollout`. Everything here blocks.
#pragma once

#include <string>
#include <vector>

#include "agent/cli/gather/loans.h"
#include "agent/engine/reload/source_content.h"
#include "agent/host/runtime/agent_file.h"

namespace hotconf {

// Parsed contents for the sources of `file`. With `manifest_paths`, configMap and secret sources
// are taken from those files, and no API server is contacted. A source that cannot be read is an
// error. Whatever a source had to issue, such as a lease, goes to `loans`.
std::vector<SourceContent> Gather(const AgentFile& file, const RulesPtr& rules,
                                  const std::vector<std::string>& manifest_paths, Loans& loans,
                                  Errors& errors);

}  // namespace hotconf
