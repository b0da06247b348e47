#pragma once

#include <cstddef>
#include <string_view>

#include "agent/roles/static_pods/manifests/recipe.h"

namespace hotconf::manifests {

inline constexpr size_t kDefaultFileBytes = 1 * kMiB;

// Reads static-pods.yaml: StaticPod, StaticPodPatch and StaticPodFiles documents. One
// StaticPodFiles may hold up to `max_file_bytes`. Pure.
Recipes ReadOwnDocuments(std::string_view text, const Limits& limits, size_t max_file_bytes,
                         Errors& errors);

}  // namespace hotconf::manifests
