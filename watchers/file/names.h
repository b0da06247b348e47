#pragma once

#include <string_view>

namespace hotconf {

// Whether a directory source passes over this name: a dot file, or what an editor or a package
// manager leaves beside the file that it saves.
bool IsSkippedName(std::string_view name);

}  // namespace hotconf
