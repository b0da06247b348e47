#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"

namespace hotconf {

// Splits a command by a POSIX shell's quotes and backslashes. Nothing is expanded. An unquoted |,
// || or && is refused, as what follows it would silently not run. No error quotes an argument.
Result<std::vector<std::string>> SplitWords(std::string_view command);

}  // namespace hotconf
