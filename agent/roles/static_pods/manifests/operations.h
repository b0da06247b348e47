// A JSON patch on a base that kubeadm may already have patched. Strategic and merge patches can be
// applied again without harm, but adding to a list or removing from one cannot.
#pragma once

#include <map>
#include <string>

#include "agent/roles/static_pods/manifests/patch.h"

namespace hotconf::manifests {

// For each operation that removes an item by its position: the item that it once removed from a
// base. A later base that lacks the item already holds the operation.
using Removals = std::map<std::string, std::string>;

// Applies to `pod`, which began as `base`, the operations of `patch` that `base` does not hold, and
// warns of those that it does. Pure.
Result<void> ApplyOperations(const Patch& patch, const Json& base, Json& pod, Removals& removals,
                             const Limits& limits, Errors& warnings);

}  // namespace hotconf::manifests
