#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/static_pods/manifests/patch.h"
#include "base/core/result.h"
#include "base/document/limits.h"

namespace hotconf::manifests {

// A folder that has been read into memory.
struct Folder {
  std::filesystem::path root;                               // For messages.
  std::map<std::filesystem::path, std::string_view> files;  // By path within it.
};

// The patches of a kubeadm patch folder or, if it has a kustomization file, those that this lists,
// in the order in which they apply. `components` are the pods that there are. Pure.
std::vector<Patch> ReadPatchFolder(const Folder& folder, const std::vector<std::string>& components,
                                   const Limits& limits, Findings& findings);

// As ReadPatchFolder(), for a folder whose kustomization is `file`. Its resources stand for the
// manifests of the same names and are not read; with none, the patches are for all. Pure.
std::vector<Patch> ReadKustomization(const Folder& folder, const std::string& file,
                                     const std::vector<std::string>& components,
                                     const Limits& limits, Findings& findings);

}  // namespace hotconf::manifests
