#pragma once

#include <string_view>

#include "base/core/result.h"
#include "base/document/limits.h"

namespace hotconf {

// Refuses TOML that is past a limit, from its punctuation alone. toml++ builds its whole tree
// before it can be asked, recurses once for each part of a dotted key, and looks for the tables
// that such keys and [[headers]] make in linear time.
Result<void> CheckTomlSize(std::string_view text, const Limits& limits);

}  // namespace hotconf
