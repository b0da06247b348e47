// The offline commands, and what both of them need.
#pragma once

#include <string>
#include <vector>

#include "agent/role/command.h"
#include "base/core/result.h"
#include "base/document/limits.h"

namespace hotconf::debugger {

Command PlacementExplainCommand();
Command PodExplainCommand();

using Table = std::vector<std::vector<std::string>>;

// "--max-file-bytes", and the limits that follow from it. The error names the flag.
Flag FileBytesFlag();
Result<Limits> LimitsFrom(const Arguments& arguments);

// Prints the errors, and for `-o json` the route's {"error"} as well.
ExitCode FailToExplain(const Arguments& arguments, const Errors& errors);
// Ends the output of --against. Each row is a name, its state before, and its state after.
void PrintChanges(const std::string& subject, const std::string& old_file, Table rows);

}  // namespace hotconf::debugger
