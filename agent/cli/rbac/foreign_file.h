// Reads an agent file that is meant for a pod, away from that pod's files, users and variables.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "agent/cli/rbac/objects.h"

namespace hotconf::rbac {

// Of use only if it adds no error. Sets the variables that the file uses and this process lacks, so
// no other thread may run.
Needs NeedsOfForeignFile(const std::filesystem::path& path, const std::string& pod_namespace,
                         const std::vector<Feature>& features, Findings& found);

}  // namespace hotconf::rbac
