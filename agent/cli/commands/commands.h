// The commands that belong to no role.
#pragma once

#include <vector>

#include "agent/role/role.h"

namespace hotconf {

// `features` must outlive the command.
Command RunCommand(const std::vector<Feature>& features);
Command CheckCommand(const std::vector<Feature>& features);
Command RenderCommand(const std::vector<Feature>& features);

// status, get, explain, history and diff.
std::vector<Command> InspectCommands();
// reload, rollback, resume and release.
std::vector<Command> SteerCommands();
Command WaitCommand(const std::vector<Feature>& features);
Command VersionCommand();

}  // namespace hotconf
