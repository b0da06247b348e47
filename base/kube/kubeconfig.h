#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/kube/access.h"

namespace hotconf::kube {

// Merges as kubectl does: the first file to define a name, or to set current-context, wins, and a
// relative path starts at the file that holds it. An empty `context` means the current one. `files`
// must not be empty.
Result<Access> ReadKubeconfigs(const std::vector<std::filesystem::path>& files,
                               std::string_view context);

}  // namespace hotconf::kube
