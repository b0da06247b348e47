#include "base/document/typing.h"

#include <re2/re2.h>

#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "base/core/json.h"
#include "base/document/scalars.h"

namespace hotconf {
namespace {

bool IsJsonLiteral(const std::string& text) {
  if (text == "true" || text == "false") return true;
  return text.find_first_not_of("0123456789+-.eE") == std::string::npos && Json::accept(text);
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

std::optional<std::string> NumberOrBoolean(const Node& node, Typing typing) {
  const std::string& text = node.text;
  if (!node.is_scalar() || node.quoted || text.empty() || typing == Typing::kNone)
    return std::nullopt;
  if (typing == Typing::kJson) return IsJsonLiteral(text) ? std::optional(text) : std::nullopt;
  if (std::optional<std::string> truth = YamlBoolean(text, typing)) return truth;
  return YamlNumber(text);
}

}  // namespace hotconf
