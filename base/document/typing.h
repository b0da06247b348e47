// The one place where a scalar is given a type. Pure.
#pragma once

#include <optional>
#include <string>

#include "base/document/document.h"

namespace hotconf {

// If `node` is a number or a boolean, how JSON writes it.
std::optional<std::string> NumberOrBoolean(const Node& node, Typing typing);

}  // namespace hotconf
