// As java.util.Properties loads them from a UTF-8 reader.
#include <charconv>

#include "base/document/encoding.h"
#include "base/formats/readers.h"

namespace hotconf {
namespace {

constexpr std::string_view kPropertyBlanks = " \t\f";

// Whether `line` ends in an odd number of backslashes.
bool Continues(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

// Removes one property from `text`, with its lines joined. Empty for a comment or a blank line.
std::string TakeProperty(std::string_view& text, int& lines) {
  std::string joined;
  for (;;) {
    const std::string_view line = Skip(TakeLine(text), kPropertyBlanks);
    ++lines;
    if (joined.empty() && (line.starts_with('#') || line.starts_with('!'))) return "";
    joined += line;
    if (!Continues(line)) return joined;
    joined.pop_back();
  }
}

size_t PropertyKeyLength(std::string_view property) {
  size_t at = 0;
  while (at < property.size() &&
         std::string_view("=: \t\f").find(property[at]) == std::string::npos) {
    at += property[at] == '\\' ? 2 : 1;
  }
  return at;
}

// Removes the \uXXXX escapes from the start of `text`: two of them may be one character.
Result<std::string> TakeUnicodeEscapes(std::string_view& text) {
  std::u16string units;
  while (text.starts_with("\\u")) {
    const std::string_view digits = text.substr(2, 4);
    uint16_t unit = 0;
    if (digits.size() < 4 ||
        std::from_chars(digits.begin(), digits.end(), unit, 16).ptr != digits.end()) {
      return Error{R"(\u needs four hexadecimal digits; write a backslash itself as \\)"};
    }
    units += static_cast<char16_t>(unit);
    text.remove_prefix(6);
  }
  std::optional<std::string> characters = FromUtf16(units);
  if (!characters) return Error{R"(a \u escape gives half of a surrogate pair)"};
  return *std::move(characters);
}

// `text` does not end in the middle of an escape.
Result<std::string> UnescapedProperty(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    if (text.starts_with("\\u")) {
      const Result<std::string> characters = TakeUnicodeEscapes(text);
      if (!characters.ok()) return characters.error();
      plain += *characters;
    } else if (text.front() == '\\') {
      const size_t control = std::string_view("tnrf").find(text[1]);
      plain += control == std::string_view::npos ? text[1] : "\t\n\r\f"[control];
      text.remove_prefix(2);
    } else {
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

}  // namespace

Result<Node> ReadProperties(std::string_view text, const Limits& limits) {
  Assignments properties(limits);
  for (int lines = 0; !text.empty();) {
    const int line = lines + 1;
    const std::string joined = TakeProperty(text, lines);
    if (joined.empty()) continue;
    const std::string_view property = joined;
    const size_t key_length = PropertyKeyLength(property);
    std::string_view after = Skip(property.substr(key_length), kPropertyBlanks);
    if (after.starts_with('=') || after.starts_with(':')) after.remove_prefix(1);
    Result<std::string> key = UnescapedProperty(property.substr(0, key_length));
    Result<std::string> value = key.ok() ? UnescapedProperty(Skip(after, kPropertyBlanks)) : key;
    if (!value.ok()) {
      return Error{.message = "not valid properties: " + value.error().message, .line = line};
    }
    const Result<void> set = properties.Set(*std::move(key), *std::move(value), line);
    if (!set.ok()) return set.error();
  }
  return std::move(properties).Finish();
}

}  // namespace hotconf
