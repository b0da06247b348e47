#pragma once

#include <filesystem>
#include <vector>

#include "base/core/result.h"

namespace hotconf::admin {

// Where an agent listens if it is not told: admin.sock in $RUNTIME_DIRECTORY, or else in a folder
// private to this user, which this makes.
Result<std::filesystem::path> PrepareDefaultSocket();

// Where a client looks if it is not told: those places, then /run/hotconf.
std::vector<std::filesystem::path> DefaultSockets();

}  // namespace hotconf::admin
