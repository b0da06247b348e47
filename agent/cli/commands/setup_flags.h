// How `run`, `check` and `render` are told what to read: an agent file, or paths.
#pragma once

#include <optional>
#include <vector>

#include "agent/host/runtime/agent_file.h"

namespace hotconf {

// --config, PATH, --schema and --allow-empty.
std::vector<Flag> SetupFlags();
// Wrong usage, if any.
Result<void> CheckSetupFlags(const Arguments& arguments);
// Blocks. The result is of use only if this adds no error.
AgentFile LoadSetup(const Arguments& arguments, const std::vector<Feature>& features,
                    Errors& errors, const child::Options& child = {});
void ApplySetupFlags(const Arguments& arguments, AgentFile& file, Errors& errors);

Flag ObjectsFlag();
Flag NodeLabelsFlag();
// None if that flag was not given. The error is wrong usage.
Result<std::optional<Labels>> ReadNodeLabels(const Arguments& arguments);
// Without labels every source applies, so that none goes unchecked.
void KeepSourcesFor(const std::optional<Labels>& node, std::vector<SourceSpec>& sources);

}  // namespace hotconf
