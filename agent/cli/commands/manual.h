// The man page and the shells' completions. All are written from the table of commands, so they
// cannot go stale.
#pragma once

#include <string>
#include <vector>

#include "agent/role/command.h"

namespace hotconf {

// Appends `completion` and `manual`, which describe all of `commands`.
void AddManualCommands(std::vector<Command>& commands);

std::string ManPage(const std::vector<Command>& commands);
std::string BashCompletion(const std::vector<Command>& commands);
std::string ZshCompletion(const std::vector<Command>& commands);
std::string FishCompletion(const std::vector<Command>& commands);

}  // namespace hotconf
