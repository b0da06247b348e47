// The names of variables. Pure; any thread.
#pragma once

#include <string>
#include <string_view>

#include "base/formats/format.h"

namespace hotconf {

// The one that stands for `key`. It may start with a digit.
std::string EnvName(std::string_view key, const EnvNames& names);
// Letters, digits and _, with no digit first.
bool IsEnvName(std::string_view name);

}  // namespace hotconf
