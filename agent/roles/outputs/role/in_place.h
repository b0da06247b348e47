#pragma once

#include "agent/roles/outputs/folder/options.h"

namespace hotconf::outputs {

// What a delivery of `wanted` would replace or remove, as a reader of the folder sees it. Takes no
// lock and writes nothing, so an agent may be running.
Result<folder::Files> FilesInPlace(const folder::FolderOptions& options,
                                   const folder::Files& wanted);

}  // namespace hotconf::outputs
