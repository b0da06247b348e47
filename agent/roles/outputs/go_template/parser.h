#pragma once

#include <string_view>

#include "agent/roles/outputs/go_template/syntax.h"
#include "base/document/limits.h"

namespace hotconf::go_template {

// Throws Fault.
Program ParseProgram(std::string_view name, std::string_view source, const Limits& limits);

}  // namespace hotconf::go_template
