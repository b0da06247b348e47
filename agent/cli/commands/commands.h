// The commands that belong to no role.
#pragma once

#include <vector>

#include "agent/role/role.h"

namespace hotconf {

// A flag of this name gets the words after --, exactly as they are.
inline constexpr const char* kProgramWords = "PROGRAM";

// `features` must outlive the command.
Command RunCommand(const std::vector<Feature>& features);
Command ExecCommand(const std::vector<Feature>& features);
Command CheckCommand(const std::vector<Feature>& features);
Command RenderCommand(const std::vector<Feature>& features);

// status, get, explain, history and diff.
std::vector<Command> InspectCommands();
// reload, rollback, resume and release.
std::vector<Command> SteerCommands();
Command WaitCommand(const std::vector<Feature>& features);
Command VersionCommand();

}  // namespace hotconf
