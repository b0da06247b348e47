// The commonest change of the plain layout, at a cost that follows its size: a few files get other
// bytes, and all else stays as it is. Blocking.
#pragma once

#include <optional>
#include <vector>

#include "agent/roles/outputs/folder/directory.h"
#include "agent/roles/outputs/folder/layouts.h"
#include "agent/roles/outputs/folder/slot.h"

namespace hotconf::folder {

// The places in both of the files that have other bytes. Nothing if the change is not of this kind.
std::optional<std::vector<size_t>> RewrittenFiles(const Files& before, const Files& after);

// Writes each of `files` under a scratch name, and once all are there, renames it over its
// namesake. With `sync`, its bytes are on the disk before that.
SwapResult Rewrite(const Directory& root, const Slot& slot, const Files& files, bool sync);

}  // namespace hotconf::folder
