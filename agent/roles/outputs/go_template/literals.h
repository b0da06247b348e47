// What Go's literals mean. Each is given as written, with its quotes, and null is a malformed one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hotconf::go_template {

std::optional<int64_t> IntegerLiteral(std::string_view text);
std::optional<double> FloatLiteral(std::string_view text);
std::optional<char32_t> CharacterLiteral(std::string_view text);
std::optional<std::string> StringLiteral(std::string_view text);

}  // namespace hotconf::go_template
