#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/roles/static_pods/manifests/operations.h"
#include "agent/roles/static_pods/manifests/overlay.h"
#include "agent/roles/static_pods/manifests/patch.h"

namespace hotconf::manifests {

// How much of a digest ends the name of a folder of files.
inline constexpr size_t kFolderDigits = 16;

// Small files that a component finds in one folder.
struct FileSet {
  std::string name;
  std::string mount_path;
  std::map<std::string, std::string> files;
};

// All that the configuration says about one component. It is the same on every node.
struct Recipe {
  std::optional<Json> own_pod;  // Takes the place of the base.
  Overlay overlay;
  std::vector<Patch> patches;
  std::vector<FileSet> file_sets;

  // Equal for recipes that say the same, whatever their layout and comments.
  std::string Fingerprint() const;
};
using Recipes = std::map<std::string, Recipe, std::less<>>;

struct RenderOptions {
  std::filesystem::path files_directory;
  std::string salt;  // Goes into the names of folders, so that they give no secret away.
  Removals removals;
  Limits limits;
};

struct Rendered {
  Json pod;
  // What it mounts, by folder. A folder is named after its content, so that a change to a file
  // changes the manifest, and restoring the manifest restores the files.
  std::map<std::filesystem::path, std::map<std::string, std::string>> folders;
  Removals removals;  // For the next time.
  Findings findings;  // With errors, the rest is not to be used.
};

// Applies to `base`, which ParsePod() accepted, the overlay, the file sets and then the patches.
// `base` is not looked at if the recipe has its own pod. Pure.
Rendered Render(const Json& base, std::string_view component, const Recipe& recipe,
                const RenderOptions& options);

// What would be wrong with the result on any base. Pure.
Errors CheckRecipe(std::string_view component, const Recipe& recipe, const Limits& limits);

}  // namespace hotconf::manifests
