#pragma once

#include <filesystem>
#include <vector>

#include "base/core/result.h"

namespace hotconf::admin {

// $RUNTIME_DIRECTORY, or else a folder in `shared` that is private to this user, which this makes.
Result<std::filesystem::path> PrepareRuntimeFolder(const std::filesystem::path& shared);

// Where an agent listens if it is not told: admin.sock in that folder, with /tmp as `shared`.
Result<std::filesystem::path> PrepareDefaultSocket();

// Where a client looks if it is not told: those places, then /run/hotconf.
std::vector<std::filesystem::path> DefaultSockets();

}  // namespace hotconf::admin
