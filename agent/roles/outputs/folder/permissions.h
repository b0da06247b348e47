#pragma once

#include "agent/roles/outputs/folder/file.h"
#include "agent/roles/outputs/folder/manifest.h"

namespace hotconf::folder {

// Gives `file` the mode, owner and group that it is to have on the disk: those that the output
// names, else those of the file whose place it took, if `inherited` is not null. An owner or group
// that this process cannot give is left out, and with the group goes what was meant for it alone.
void SettlePermissions(File& file, const Access& access, const Permissions* inherited);

}  // namespace hotconf::folder
