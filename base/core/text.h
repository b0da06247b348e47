#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hotconf {

// Without ASCII white space at either end.
std::string_view Trim(std::string_view text);
std::string_view WithoutBom(std::string_view text);
std::string ToLower(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);
// Keeps empty pieces, so that there is always at least one.
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string Join(std::span<const std::string> parts, std::string_view separator);
bool IsUtf8(std::string_view text);
// The longest start of `text` that is UTF-8 and has at most `max_bytes`.
std::string_view Utf8Prefix(std::string_view text, size_t max_bytes);

// `text` as a JSON string, cut short if long: safe to show in a message.
std::string Quote(std::string_view text);
// `text` with control characters escaped, so that it stays on one line and steers no terminal.
std::string Printable(std::string_view text);
// `text` with a backslash before each of the `special` characters.
std::string WithBackslashes(std::string_view text, std::string_view special);
// `text` in double quotes, as both a POSIX shell and systemd's EnvironmentFile= read them.
std::string ShellQuoted(std::string_view text);

// The candidate that takes the fewest edits to reach from `word`. `candidates` must not be empty.
std::string_view Nearest(std::string_view word, std::span<const std::string_view> candidates);

// `*` and `?` stop at `/`, `**/` is any number of folders or none, and a final `**` is anything.
bool MatchesGlob(std::string_view glob, std::string_view name);
bool MatchesAnyGlob(std::span<const std::string> globs, std::string_view name);

std::string Base64Encode(std::string_view bytes);
// Standard base64; white space is ignored.
std::optional<std::string> Base64Decode(std::string_view text);
// Escapes all but letters, digits and `-._~`, for a URL's path segment or query value.
std::string UrlEncode(std::string_view text);

}  // namespace hotconf
