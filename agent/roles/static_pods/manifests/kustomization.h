#pragma once

#include <string>
#include <vector>

#include "agent/roles/static_pods/manifests/patch_folder.h"

namespace hotconf::manifests {

// As ReadPatchFolder(), for a folder whose kustomization is `file`. Its resources stand for the
// manifests of the same names and are not read; with none, the patches are for all. Pure.
std::vector<Patch> ReadKustomization(const Folder& folder, const std::string& file,
                                     const std::vector<std::string>& components,
                                     const Limits& limits, Findings& findings);

}  // namespace hotconf::manifests
