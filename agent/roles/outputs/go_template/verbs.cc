#include "agent/roles/outputs/go_template/verbs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "agent/roles/outputs/go_template/floats.h"
#include "agent/roles/outputs/go_template/runes.h"

namespace hotconf::go_template {
namespace {

bool IsOneOf(char32_t letter, std::u32string_view letters) {
  return letters.find(letter) != std::u32string_view::npos;
}

// How a rune is written between those quotes.
std::string InQuotes(const Rune& rune, char quote, bool ascii) {
  constexpr std::u32string_view kControls = U"\a\b\f\n\r\t\v";
  const auto code = static_cast<uint32_t>(rune.code);
  if (!rune.valid()) return fmt::format("\\x{:02x}", static_cast<unsigned char>(rune.bytes[0]));
  if (code == '\\' || code == static_cast<uint32_t>(quote)) return '\\' + std::string(rune.bytes);
  if (IsPrint(code) && (!ascii || code < 0x80)) return std::string(rune.bytes);
  if (const size_t at = kControls.find(code); at != std::u32string_view::npos) {
    return {'\\', "abfnrtv"[at]};
  }
  if (code < 0x80) return fmt::format("\\x{:02x}", code);
  return code <= 0xFFFF ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

bool FitsBackquotes(std::string_view text) {
  while (!text.empty()) {
    const Rune rune = TakeRune(text);
    const bool control = rune.code < ' ' && rune.code != '\t';
    if (!rune.valid() || control || IsOneOf(rune.code, U"`\x7F\uFEFF")) return false;
  }
  return true;
}

class ScalarWriter {
 public:
  ScalarWriter(const Verb& verb, Budget& budget, Buffer& out)
      : verb_(verb), budget_(budget), out_(out) {}

  bool Write(const Value& value) {
    const char32_t letter = verb_.letter;
    const bool shaped = verb_.precision || verb_.zero || verb_.space || verb_.plus || verb_.sharp;
    if (letter == 'v' && !shaped && !value.is_string() && !value.text.empty()) {
      Pad(value.text);
    } else if (value.kind == Value::Kind::kBool && IsOneOf(letter, U"tv")) {
      Pad(value.integer != 0 ? "true" : "false");
    } else if (value.is_int() && IsOneOf(letter, U"cqU")) {
      Character(value.integer);
    } else if (value.is_int() && IsOneOf(letter, U"vdboOxX")) {
      Integer(value);
    } else if (value.kind == Value::Kind::kFloat && IsOneOf(letter, U"vbeEfFgGxX")) {
      Float(value.real);
    } else if (value.is_string() && IsOneOf(letter, U"xX")) {
      Hex(value.text.substr(0, verb_.precision.value_or(value.text.size())));
    } else if (value.is_string() && IsOneOf(letter, U"vsq")) {
      String(Truncated(value.text));
    } else {
      return false;
    }
    return true;
  }

 private:
  void Pad(std::string_view text) {
    // No rune has more than four bytes.
    const size_t runes = CountRunes(text.substr(0, 4 * verb_.width));
    const size_t padding = verb_.width - std::min(runes, verb_.width);
    if (padding > 0 && !verb_.minus) out_.Add(padding, verb_.zero ? '0' : ' ');
    out_.Add(text);
    if (padding > 0 && verb_.minus) out_.Add(padding, ' ');
  }

  void PadWithSpaces(std::string_view text) {
    verb_.zero = false;
    Pad(text);
  }

  std::string Sign(bool negative) const {
    return negative ? "-" : verb_.plus ? "+" : verb_.space ? " " : "";
  }

  // The fewest digits that fill the width, where that is to be done with zeros.
  size_t ZeroFill(const std::string& sign) const {
    return verb_.zero && !verb_.minus ? verb_.width - std::min(sign.size(), verb_.width) : 0;
  }

  static std::string WithZeros(const std::string& digits, size_t size) {
    return std::string(size - std::min(size, digits.size()), '0') + digits;
  }

  void Integer(const Value& value) {
    if (verb_.go_syntax && value.is_byte) {
      verb_.letter = 'x';
      verb_.sharp = true;
    }
    if (verb_.precision == 0U && value.integer == 0) return PadWithSpaces("");
    const char32_t letter = verb_.letter;
    const auto bits = static_cast<uint64_t>(value.integer);
    const uint64_t size = value.integer < 0 ? -bits : bits;
    const std::string sign = Sign(value.integer < 0);
    std::string digits = letter == 'b'            ? fmt::format("{:b}", size)
                         : IsOneOf(letter, U"oO") ? fmt::format("{:o}", size)
                         : letter == 'x'          ? fmt::format("{:x}", size)
                         : letter == 'X'          ? fmt::format("{:X}", size)
                                                  : std::to_string(size);
    digits = WithZeros(digits, verb_.precision.value_or(ZeroFill(sign)));
    if (verb_.sharp && IsOneOf(letter, U"bxX")) digits.insert(0, "0" + Encode(letter));
    if (verb_.sharp && IsOneOf(letter, U"oO") && digits[0] != '0') digits.insert(0, "0");
    PadWithSpaces(sign + (letter == 'O' ? "0o" : "") + digits);
  }

  void Character(int64_t number) {
    const bool is_rune = number >= 0 && number <= UINT32_MAX && IsRune(number);
    const char32_t code = is_rune ? static_cast<char32_t>(number) : kReplacement;
    const std::string bytes = Encode(code);
    if (verb_.letter == 'c') return Pad(bytes);
    if (verb_.letter == 'q') return Pad('\'' + InQuotes({code, bytes}, '\'', verb_.plus) + '\'');
    const std::string digits = fmt::format("{:04X}", static_cast<uint64_t>(number));
    const bool shown = verb_.sharp && is_rune && IsPrint(code);
    PadWithSpaces("U+" + WithZeros(digits, verb_.precision.value_or(0)) +
                  (shown ? " '" + bytes + "'" : ""));
  }

  void Float(double number) {
    if (std::isnan(number)) return PadWithSpaces(Sign(false) + "NaN");
    const std::string sign = Sign(std::signbit(number));
    if (std::isinf(number)) return PadWithSpaces((sign.empty() ? "+" : sign) + "Inf");
    budget_.Step(4 + verb_.precision.value_or(0) / 4);
    const char letter = verb_.letter == 'v' ? 'g' : static_cast<char>(verb_.letter);
    const std::string digits = FloatDigits(std::abs(number), letter, verb_.precision, verb_.sharp);
    PadWithSpaces(sign + WithZeros(digits, ZeroFill(sign)));
  }

  std::string_view Truncated(std::string_view text) const {
    if (!verb_.precision) return text;
    std::string_view rest = text;
    for (size_t i = 0; i < *verb_.precision && !rest.empty(); ++i) TakeRune(rest);
    return text.substr(0, text.size() - rest.size());
  }

  void String(std::string_view text) {
    if (verb_.letter != 'q' && !verb_.go_syntax) return Pad(text);
    Buffer quoted(budget_);
    const bool raw = verb_.sharp && FitsBackquotes(text);
    quoted.Add(raw ? "`" : "\"");
    if (raw) quoted.Add(std::exchange(text, ""));
    while (!text.empty()) quoted.Add(InQuotes(TakeRune(text), '"', verb_.plus));
    quoted.Add(raw ? "`" : "\"");
    Pad(quoted.text());
  }

  void Hex(std::string_view bytes) {
    const std::string_view digits = verb_.letter == 'x' ? "0123456789abcdef" : "0123456789ABCDEF";
    Buffer hex(budget_);
    for (const unsigned char byte : bytes) {
      const bool first = hex.text().empty();
      if (verb_.space && !first) hex.Add(" ");
      if (verb_.sharp && (verb_.space || first)) hex.Add("0" + Encode(verb_.letter));
      hex.Add(std::string{digits[byte / 16], digits[byte % 16]});
    }
    Pad(hex.text());
  }

  Verb verb_;
  Budget& budget_;
  Buffer& out_;
};

}  // namespace

bool WriteScalar(const Value& value, const Verb& verb, Budget& budget, Buffer& out) {
  return !value.is_nil() && ScalarWriter(verb, budget, out).Write(value);
}

}  // namespace hotconf::go_template
