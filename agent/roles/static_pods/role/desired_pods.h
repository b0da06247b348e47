#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/roles/static_pods/manifests/recipe.h"
#include "agent/roles/static_pods/role/options.h"
#include "config/compiler.h"
#include "watchers/source/source.h"

namespace hotconf::staticpods {

// What the entries `ClusterConfiguration` and `static-pods.yaml` ask for.
struct DesiredPods : Compiled {
  manifests::Recipes recipes;
  bool secret = false;  // Then nothing derived from them may be shown.
  // The UID of the Secret that holds them: equal on every node, and known only to who may read it.
  std::string salt;
};

// Without options, as for `check PATH`, any component may be named.
Compiler MakeCompiler(std::optional<Options> options);

// The patches in what a recursive directory source found at `root`.
std::vector<manifests::Patch> ReadPatches(const std::filesystem::path& root,
                                          const SourceState& state,
                                          const std::vector<std::string>& components,
                                          const Limits& limits, Findings& findings);

// The recipe for `component`, with those of `first` that are for it ahead of its own patches.
manifests::Recipe RecipeFor(const manifests::Recipes& recipes, const std::string& component,
                            const std::vector<manifests::Patch>& first);

}  // namespace hotconf::staticpods
