#include "agent/roles/outputs/go_template/literals.h"

#include <cctype>
#include <charconv>

#include "agent/roles/outputs/go_template/runes.h"
#include "base/core/text.h"

namespace hotconf::go_template {
namespace {

// All of `text`, and nothing else.
template <typename T, typename Form>
std::optional<T> FromChars(std::string_view text, Form form) {
  T value{};
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value, form);
  return status == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

struct Numeral {
  bool negative = false;
  int prefix_base = 0;  // Of 0b, 0o or 0x.
  std::string digits;   // The rest, in lower case and without underscores.
};

std::optional<Numeral> SplitNumeral(std::string_view text) {
  Numeral numeral{.negative = text.starts_with('-')};
  if (numeral.negative || text.starts_with('+')) text.remove_prefix(1);
  std::string digits = ToLower(text);
  numeral.prefix_base = digits.starts_with("0x")   ? 16
                        : digits.starts_with("0o") ? 8
                        : digits.starts_with("0b") ? 2
                                                   : 0;
  if (numeral.prefix_base != 0) digits.erase(0, 2);
  const auto is_digit = [&](unsigned char c) {
    return (numeral.prefix_base == 16 ? std::isxdigit(c) : std::isdigit(c)) != 0;
  };
  for (size_t at = digits.find('_'); at != std::string::npos; at = digits.find('_', at + 1)) {
    const bool follows = at == 0 ? numeral.prefix_base != 0 : is_digit(digits[at - 1]);
    if (!follows || !is_digit(digits[at + 1])) return std::nullopt;
  }
  std::erase(digits, '_');
  if (!is_digit(digits[0]) && digits[0] != '.') return std::nullopt;
  numeral.digits = std::move(digits);
  return numeral;
}

struct Unit {
  char32_t code = 0;
  bool is_byte = false;
};

// Removes one character or escape from the inside of a literal.
std::optional<Unit> TakeUnit(std::string_view& text, char quote) {
  constexpr std::string_view kLetters = "abfnrtv\\";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\";
  const char32_t first = TakeRune(text).code;
  if (first != '\\') return Unit{first};
  if (text.empty()) return std::nullopt;
  const char letter = text[0];
  const bool octal = letter >= '0' && letter <= '7';
  if (!octal) text.remove_prefix(1);
  if (letter == quote) return Unit{static_cast<char32_t>(quote)};
  if (const size_t at = kLetters.find(letter); at != std::string_view::npos) {
    return Unit{static_cast<char32_t>(kMeanings[at])};
  }
  const size_t size = octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  if (size > text.size()) return std::nullopt;
  const std::optional<uint32_t> code = FromChars<uint32_t>(text.substr(0, size), octal ? 8 : 16);
  text.remove_prefix(size);
  const bool is_byte = size < 4;
  if (!code || (is_byte ? *code > 0xFF : !IsRune(*code))) return std::nullopt;
  return Unit{*code, is_byte};
}

}  // namespace

std::optional<int64_t> IntegerLiteral(std::string_view text) {
  const std::optional<Numeral> numeral = SplitNumeral(text);
  if (!numeral) return std::nullopt;
  const int unprefixed = numeral->digits.starts_with('0') ? 8 : 10;
  return FromChars<int64_t>((numeral->negative ? "-" : "") + numeral->digits,
                            numeral->prefix_base != 0 ? numeral->prefix_base : unprefixed);
}

std::optional<double> FloatLiteral(std::string_view text) {
  const std::optional<Numeral> numeral = SplitNumeral(text);
  if (!numeral) return std::nullopt;
  const bool hex = numeral->prefix_base == 16;
  if ((numeral->prefix_base != 0 && !hex) ||
      numeral->digits.find_first_of(hex ? "p" : ".e") == std::string::npos) {
    return std::nullopt;
  }
  return FromChars<double>((numeral->negative ? "-" : "") + numeral->digits,
                           hex ? std::chars_format::hex : std::chars_format::general);
}

std::optional<char32_t> CharacterLiteral(std::string_view text) {
  std::string_view inside = text.substr(1, text.size() - 2);
  const std::optional<Unit> unit = inside.empty() ? std::nullopt : TakeUnit(inside, '\'');
  return unit && inside.empty() ? std::optional(unit->code) : std::nullopt;
}

std::optional<std::string> StringLiteral(std::string_view text) {
  std::string_view inside = text.substr(1, text.size() - 2);
  std::string bytes;
  if (text.starts_with('`')) {
    bytes = inside;
    std::erase(bytes, '\r');
    return bytes;
  }
  while (!inside.empty()) {
    const std::optional<Unit> unit = TakeUnit(inside, '"');
    if (!unit) return std::nullopt;
    bytes += unit->is_byte ? std::string(1, static_cast<char>(unit->code)) : Encode(unit->code);
  }
  return bytes;
}

}  // namespace hotconf::go_template
