#include "base/document/typing.h"

#include <re2/re2.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "base/core/json.h"
#include "base/core/text.h"
#include "base/document/scalars.h"

namespace hotconf {
namespace {

// Null unless `text` has one of the prefixes 0x, 0o and 0b, and fits in 64 bits without a sign.
std::optional<uint64_t> PrefixedInteger(std::string_view text) {
  const int base = text.starts_with("0x") ? 16 : text.starts_with("0o") ? 8 : 2;
  if (base == 2 && !text.starts_with("0b")) return std::nullopt;
  uint64_t value = 0;
  const auto [end, status] = std::from_chars(text.begin() + 2, text.end(), value, base);
  return status == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// `text` in decimal, without underscores, a plus sign or leading zeros.
std::string PlainNumber(std::string_view text) {
  std::string number(text);
  std::erase(number, '_');
  if (const std::optional<uint64_t> value = PrefixedInteger(number)) return std::to_string(*value);
  if (number.starts_with('+')) number.erase(0, 1);
  const size_t first = number.starts_with('-') ? 1 : 0;
  number.erase(first, number.find_first_not_of('0', first) - first);
  if (number.find_first_of("0123456789", first) != first) number.insert(first, "0");
  return number;
}

std::optional<double> NotFinite(std::string_view text) {
  const double sign = text.starts_with('-') ? -1 : 1;
  text.remove_prefix(std::min(text.find_first_not_of("+-."), text.size()));
  if (EqualsIgnoringCase(text, "inf")) return sign * std::numeric_limits<double>::infinity();
  if (EqualsIgnoringCase(text, "nan")) return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

bool HasLeadingZero(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9';
}

std::optional<std::string> StatedLiteral(const Node& node) {
  const ScalarValue value = ValueOf(node);
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
  const auto* real = std::get_if<double>(&value);
  if (std::holds_alternative<std::string_view>(value) ||
      (real != nullptr && !std::isfinite(*real))) {
    return std::nullopt;
  }
  std::string number = PlainNumber(node.text);
  const size_t point = number.find('.');
  if (point != std::string::npos && number.find_first_of("0123456789", point) != point + 1) {
    number.insert(point + 1, "0");
  }
  return number;
}

std::optional<std::string> YamlBoolean(const std::string& text, Typing typing) {
  static const RE2 kModern("(true|True|TRUE)|false|False|FALSE");
  static const RE2 kOld("(y|Y|yes|Yes|YES|on|On|ON)|n|N|no|No|NO|off|Off|OFF");
  std::string truth;
  if (RE2::FullMatch(text, kModern, &truth) ||
      (typing == Typing::kYaml11 && RE2::FullMatch(text, kOld, &truth))) {
    return truth.empty() ? "false" : "true";
  }
  return std::nullopt;
}

std::optional<std::string> YamlNumber(std::string text) {
  static const RE2 kPrefixed("([-+]?)0(?:([bB])|[oO])([0-7]+)");
  if (text.find_first_of("+-.0123456789") != 0) return std::nullopt;
  std::erase(text, '_');
  std::string sign;
  std::string binary;
  std::string digits;
  int base = 0;  // Decimal, 0x or a leading zero.
  if (RE2::FullMatch(text, kPrefixed, &sign, &binary, &digits)) {
    base = binary.empty() ? 8 : 2;
    digits.insert(0, sign);
  } else {
    digits = text;
  }
  char* end = nullptr;
  errno = 0;
  const int64_t whole = std::strtoll(digits.c_str(), &end, base);
  if (errno == 0 && *end == '\0') return std::to_string(whole);
  const Result<double> real = ParseFloat(text);
  if (!real.ok()) return std::nullopt;
  // On its way through JSON, 1.0 becomes 1.
  const bool integral = std::abs(*real) < 0x1p63 && *real == std::floor(*real);
  return integral ? std::to_string(static_cast<int64_t>(*real)) : DumpJson(*real);
}

}  // namespace

Node::Type CoreType(std::string_view text) {
  static const RE2 kBoolean("true|True|TRUE|false|False|FALSE");
  static const RE2 kInteger("[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+");
  static const RE2 kFloat(R"([-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
                          R"(|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))");
  if (text.substr(0, 1).find_first_of("tTfF+-.0123456789") != 0) return Node::Type::kString;
  const re2::StringPiece piece(text.data(), text.size());
  const Node::Type type = RE2::FullMatch(piece, kInteger)   ? Node::Type::kInteger
                          : RE2::FullMatch(piece, kBoolean) ? Node::Type::kBoolean
                          : RE2::FullMatch(piece, kFloat)   ? Node::Type::kFloat
                                                            : Node::Type::kString;
  return std::holds_alternative<std::string_view>(ValueOf(type, text)) ? Node::Type::kString : type;
}

ScalarValue ValueOf(Node::Type type, std::string_view text) {
  if (type == Node::Type::kBoolean) {
    const Result<bool> truth = ParseBool(text);
    return truth.ok() ? ScalarValue(*truth) : text;
  }
  if (type != Node::Type::kInteger && type != Node::Type::kFloat) return text;
  if (text.find_first_of("0123456789") == std::string_view::npos) {
    const std::optional<double> real = type == Node::Type::kFloat ? NotFinite(text) : std::nullopt;
    return real ? ScalarValue(*real) : text;
  }
  const std::string number = PlainNumber(text);
  if (type == Node::Type::kInteger) {
    if (const Result<int64_t> whole = ParseInt64(number); whole.ok()) return *whole;
    if (number.find_first_not_of("-0123456789") != std::string::npos) return text;
  }
  const Result<double> real = ParseFloat(number);
  return real.ok() ? ScalarValue(*real) : text;
}

std::optional<std::string> NumberOrBoolean(const Node& node, Typing typing) {
  const std::string& text = node.text;
  if (!node.is_scalar() || text.empty() || typing == Typing::kNone) return std::nullopt;
  if (typing == Typing::kPortable && HasLeadingZero(text)) return std::nullopt;
  if (typing == Typing::kPortable || typing == Typing::kStated) return StatedLiteral(node);
  if (node.quoted) return std::nullopt;
  if (std::optional<std::string> truth = YamlBoolean(text, typing)) return truth;
  return YamlNumber(text);
}

}  // namespace hotconf
