#include "base/kube/syntax.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/text.h"

namespace hotconf {
namespace {

constexpr size_t kMaxNameLength = 63;
constexpr size_t kMaxSubdomainLength = 253;

bool IsLowerOrDigit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool IsLetterOrDigit(char c) { return IsLowerOrDigit(c) || (c >= 'A' && c <= 'Z'); }

// Starts and ends with an `edge` character, and has those or `punctuation` between.
bool IsWord(std::string_view text, bool (*edge)(char), std::string_view punctuation) {
  return !text.empty() && edge(text.front()) && edge(text.back()) &&
         std::ranges::all_of(text, [&](char c) {
           return edge(c) || punctuation.find(c) != std::string_view::npos;
         });
}

bool IsDnsWord(std::string_view text) { return IsWord(text, IsLowerOrDigit, "-"); }

bool IsSubdomain(std::string_view text) {
  return text.size() <= kMaxSubdomainLength && std::ranges::all_of(Split(text, '.'), IsDnsWord);
}

bool IsLabelName(std::string_view text) {
  return text.size() <= kMaxNameLength && IsWord(text, IsLetterOrDigit, "-_.");
}

Error BrokenRule(std::string_view text, std::string_view what, std::string_view rule) {
  return Error{fmt::format("{} is not a valid {}; write {}, with a letter or digit at each end",
                           Quote(text), what, rule)};
}

}  // namespace

Result<void> CheckDnsLabel(std::string_view text) {
  if (text.size() <= kMaxNameLength && IsDnsWord(text)) return {};
  return BrokenRule(text, "name", "1 to 63 lower-case letters, digits and '-'");
}

Result<void> CheckDnsSubdomain(std::string_view text) {
  if (IsSubdomain(text)) return {};
  return BrokenRule(text, "name", "1 to 253 lower-case letters, digits, '-' and '.'");
}

Result<void> CheckLabelKey(std::string_view text) {
  const size_t slash = text.find('/');
  const bool valid = slash == std::string_view::npos ? IsLabelName(text)
                                                     : IsSubdomain(text.substr(0, slash)) &&
                                                           IsLabelName(text.substr(slash + 1));
  if (valid) return {};
  return BrokenRule(text, "label key",
                    "an optional lower-case prefix such as example.com/ and then 1 to 63 letters, "
                    "digits, '-', '_' and '.'");
}

Result<void> CheckLabelValue(std::string_view text) {
  if (text.empty() || IsLabelName(text)) return {};
  return BrokenRule(text, "label value", "at most 63 letters, digits, '-', '_' and '.'");
}

std::string ReadChecked(const Reader& place, Result<void> (*check)(std::string_view),
                        std::string_view fallback) {
  std::string text = place.Text(fallback);
  if (!place.node().is_scalar()) return text;
  if (const Result<void> valid = check(text); !valid.ok()) place.Fail(valid.error().message);
  return text;
}

}  // namespace hotconf
