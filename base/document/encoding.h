// From the bytes of a file to text. Pure.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/document/limits.h"

namespace hotconf {

// Whether it is UTF-8 without a zero byte.
bool IsText(std::string_view bytes);

// `bytes` as UTF-8 without a byte order mark or a zero byte. UTF-16 is known by its mark, and is
// converted into `storage`.
Result<std::string_view> DecodeText(std::string_view bytes, const Limits& limits,
                                    std::string& storage);

// `text` with LF for each CRLF and CR, in `storage` if there is any. `text` may lie in `storage`.
std::string_view WithLineFeeds(std::string_view text, std::string& storage);

// The line of `text`, from 1, that holds the byte at `offset`.
int LineOf(std::string_view text, size_t offset);

// Null if a surrogate lacks its other half.
std::optional<std::string> FromUtf16(std::u16string_view units);
// For both, `text` must be UTF-8.
std::u16string ToUtf16(std::string_view text);
std::u32string CodePoints(std::string_view text);

}  // namespace hotconf
