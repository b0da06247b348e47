#include "agent/roles/outputs/go_template/floats.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>

namespace hotconf::go_template {
namespace {

constexpr size_t kUsualDigits = 6;

// Without a precision, the fewest digits that read back as `number`.
std::string ToChars(double number, std::chars_format form, std::optional<size_t> precision) {
  constexpr size_t kLongest = 330;
  std::string text(kLongest + precision.value_or(0), '\0');
  char* const end = text.data() + text.size();
  const std::to_chars_result written =
      precision ? std::to_chars(text.data(), end, number, form, static_cast<int>(*precision))
                : std::to_chars(text.data(), end, number, form);
  text.resize(written.ptr - text.data());
  return text;
}

std::string Shortest(double number) {
  const bool plain = number == 0 || (number >= 1e-4 && number < 1e6);
  return ToChars(number, plain ? std::chars_format::fixed : std::chars_format::scientific, {});
}

std::string WithBinaryExponent(double number) {
  constexpr int kFractionBits = 52;
  constexpr int kBias = 1023;
  const auto bits = std::bit_cast<uint64_t>(number);
  const uint64_t implicit = uint64_t{1} << kFractionBits;
  const int exponent = static_cast<int>(bits >> kFractionBits);
  return fmt::format("{}p{:+}", bits % implicit + (exponent > 0 ? implicit : 0),
                     std::max(exponent, 1) - kBias - kFractionBits);
}

std::string Hexadecimal(double number, std::optional<size_t> precision) {
  int exponent = 0;
  const double fraction = 2 * std::frexp(number, &exponent);
  std::string digits = ToChars(fraction, std::chars_format::hex, precision);
  digits.erase(digits.find('p'));
  if (digits[0] == '1') --exponent;
  if (digits[0] == '2') digits[0] = '1';  // It was rounded up.
  return fmt::format("0x{}p{:+03}", digits, exponent);
}

// What `#` does: there is a point, and zeros are added until there are that many digits.
void Lengthen(std::string& text, size_t digits) {
  const size_t end = std::min(text.find(text.starts_with("0x") ? 'p' : 'e'), text.size());
  const std::string_view mantissa = std::string_view(text).substr(0, end);
  const std::string_view counted = mantissa.substr(std::min(mantissa.find_first_not_of("0."), end));
  const size_t present = mantissa == "0" ? 1 : counted.size() - std::ranges::count(counted, '.');
  const bool pointed = mantissa.find('.') != std::string_view::npos;
  text.insert(end, (pointed ? "" : ".") + std::string(digits - std::min(digits, present), '0'));
}

}  // namespace

std::string FloatDigits(double number, char verb, std::optional<size_t> precision, bool sharp) {
  if (verb == 'b') return WithBinaryExponent(number);
  const int form = std::tolower(verb);
  std::string text;
  if (form == 'x') {
    text = Hexadecimal(number, precision);
  } else if (form == 'g') {
    text = precision ? ToChars(number, std::chars_format::general, precision) : Shortest(number);
  } else {
    text = ToChars(number, form == 'e' ? std::chars_format::scientific : std::chars_format::fixed,
                   precision.value_or(kUsualDigits));
  }
  if (sharp) Lengthen(text, form == 'g' || verb == 'x' ? precision.value_or(kUsualDigits) : 0);
  if (form != verb) {
    for (char& c : text) c = static_cast<char>(std::toupper(c));
  }
  return text;
}

}  // namespace hotconf::go_template
