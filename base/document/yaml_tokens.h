#pragma once

#include <string_view>

#include "base/document/document.h"

namespace hotconf {

inline constexpr const char* kYamlTab = "is indented with a tab; YAML allows only spaces there";
inline constexpr const char* kYamlKeyWithoutColon =
    "a key has no colon and space after it, or the file was cut short";

// Refuses what yaml-cpp's events would show too late or not at all: control characters, stray
// tabs, directives and tags, a value that is not indented, and a text that is past `nodes` or
// `depth`. yaml-cpp holds 300 bytes for each item of a `[…]` or `{…}` that might yet be a key
// before it reports the first. Lines must end in LF.
Result<void> CheckYamlTokens(std::string_view text, const Limits& limits, Syntax syntax);

// The length of the quoted scalar at the start of `text`, with its quotes.
size_t QuotedYamlLength(std::string_view text);

}  // namespace hotconf
