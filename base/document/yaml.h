// Writes YAML that readers of versions 1.1 and 1.2 take alike. Text must be UTF-8. Pure.
// Programs are reloaded when a byte of their files changes, so these forms must stay as they are.
#pragma once

#include <string>
#include <string_view>

#include "base/core/json_fwd.h"

namespace hotconf {

enum class YamlQuotes { kAlways, kWhereNeeded };

// In block style, with sorted keys.
std::string WriteYaml(const Json& json, YamlQuotes quotes = YamlQuotes::kWhereNeeded);

// What comes before the value of the member `key`, which is written already. `line_break` ends with
// the member's indentation, and `block` says that the value is on lines of its own.
std::string YamlKey(const std::string& key, bool block, const std::string& line_break);
// In double quotes, on one line.
std::string YamlString(std::string_view text);
// As DumpJson(), but with a point in every real number: to YAML 1.1, 1e+21 is a string.
std::string ScalarLiteral(const Json& scalar);

}  // namespace hotconf
