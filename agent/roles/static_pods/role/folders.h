// The manifest folder and the folders of mounted files. Everything here blocks.
#pragma once

#include <filesystem>
#include <vector>

#include "agent/roles/static_pods/manifests/recipe.h"
#include "agent/roles/static_pods/role/ledger.h"

namespace hotconf::staticpods {

Result<Manifest> ReadManifest(const std::filesystem::path& file);

// Whole or not at all, mode 0600. None removes the file. A missing folder is made with mode 0700.
Result<void> WriteManifest(const std::filesystem::path& file, const Manifest& text);

// The other files beside `file` that the kubelet would load as the same pod as `pod`, in its order.
std::vector<std::filesystem::path> FindRivals(const std::filesystem::path& file, const Json& pod,
                                              const Limits& limits);

// Writes those of the files that `rendered` mounts which are missing or different.
Result<void> WriteMountedFiles(const manifests::Rendered& rendered);

// Removes the folders of mounted files in `parent` that none of `manifests` names.
void RemoveUnmounted(const std::filesystem::path& parent, const std::vector<Manifest>& manifests);

}  // namespace hotconf::staticpods
