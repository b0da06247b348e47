// The one place where a scalar is given a type, and a typed scalar its value. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/document/document.h"

namespace hotconf {

// The type of a YAML scalar without quotes, by the core schema of YAML 1.2. A number that is out
// of a double's range, as the commit 1234e567 would be, is a string.
Node::Type CoreType(std::string_view text);

using ScalarValue = std::variant<std::string_view, bool, int64_t, double>;

// What `text` means as a `type`, in the spelling of YAML, JSON, TOML or Go: `0x1F` is 31, `1_000`
// is 1000 and `True` is true. An integer beyond 64 bits is a double. A string, a date, and text
// that is not of that type are `text` itself.
ScalarValue ValueOf(Node::Type type, std::string_view text);
inline ScalarValue ValueOf(const Node& scalar) { return ValueOf(scalar.type, scalar.text); }

// If `node` is a number or a boolean that JSON can hold, how JSON writes it.
std::optional<std::string> NumberOrBoolean(const Node& node, Typing typing);

}  // namespace hotconf
