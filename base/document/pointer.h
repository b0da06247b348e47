// JSON Pointers (RFC 6901). Pure.
#pragma once

#include <optional>
#include <string>

#include "base/core/json.h"

namespace hotconf {

std::optional<Json::json_pointer> ParsePointer(const std::string& text);

// Null if there is nothing at `path`.
const Json* Resolve(const Json& document, const Json::json_pointer& path);

}  // namespace hotconf
