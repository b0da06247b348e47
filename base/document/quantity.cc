#include "base/document/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/document/scalars.h"

namespace hotconf {
namespace {

// From 10^-9 up in steps of 1000, and from 1024 up in steps of 1024.
constexpr std::array<std::string_view, 10> kDecimalSuffixes = {"n", "u", "m", "",  "k",
                                                               "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 6> kBinarySuffixes = {"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
constexpr int64_t kNanosPerUnit = 1'000'000'000;

struct Scale {
  int64_t tens = 0;  // The number times 10^tens is in nano-units.
  int64_t kibis = 0;
};

std::optional<Scale> ParseSuffix(std::string_view suffix) {
  if (const auto* at = std::ranges::find(kDecimalSuffixes, suffix); at != kDecimalSuffixes.end()) {
    return Scale{.tens = 3 * (at - kDecimalSuffixes.begin())};
  }
  if (const auto* at = std::ranges::find(kBinarySuffixes, suffix); at != kBinarySuffixes.end()) {
    return Scale{.tens = 9, .kibis = at - kBinarySuffixes.begin() + 1};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  const Result<int32_t> exponent = ParseInt32(suffix.substr(1));
  if (!exponent.ok()) return std::nullopt;
  return Scale{.tens = int64_t{9} + *exponent};
}

void MultiplyDigits(std::string& digits, int factor) {
  int carry = 0;
  for (size_t i = digits.size(); i-- > 0;) {
    carry += (digits[i] - '0') * factor;
    digits[i] = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

}  // namespace

Result<Quantity> Quantity::Parse(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  std::string digits(number);
  const size_t dots = std::erase(digits, '.');
  std::optional<Scale> scale = ParseSuffix(text.substr(number.size()));
  if (digits.empty() || dots > 1 || !scale) {
    return Error{"not a quantity; write a number with an optional suffix, such as 250m or 2Gi"};
  }
  if (dots == 1) scale->tens -= static_cast<int64_t>(digits.size() - number.find('.'));
  for (int64_t i = 0; i < scale->kibis; ++i) MultiplyDigits(digits, 1024);
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return Quantity();

  constexpr int64_t kMaxDigits = 37;
  const int64_t whole_digits = std::max<int64_t>(std::ssize(digits) + scale->tens, 0);
  if (whole_digits > kMaxDigits) return Error{"too large for a quantity; the most is 1e28"};
  const bool inexact = digits.find_first_not_of('0', whole_digits) != std::string::npos;
  digits.resize(whole_digits, '0');
  Quantity quantity;
  for (const char digit : digits) quantity.nanos_ = quantity.nanos_ * 10 + (digit - '0');
  if (inexact) ++quantity.nanos_;
  if (negative) quantity.nanos_ = -quantity.nanos_;
  quantity.binary_ = scale->kibis > 0;
  return quantity;
}

double Quantity::ToDouble() const {
  Nanos count = nanos_;
  for (const double unit : {1e-9, 1e-6, 1e-3}) {
    if (count % 1000 != 0) return static_cast<double>(count) * unit;
    count /= 1000;
  }
  return static_cast<double>(count);
}

std::string Quantity::ToString() const {
  if (nanos_ == 0) return "0";
  const bool binary = binary_ && nanos_ % kNanosPerUnit == 0;
  Nanos count = binary ? nanos_ / kNanosPerUnit : nanos_;
  const int step = binary ? 1024 : 1000;
  const size_t most_steps = binary ? kBinarySuffixes.size() : kDecimalSuffixes.size() - 1;
  size_t steps = 0;
  for (; steps < most_steps && count % step == 0; ++steps) count /= step;
  if (!binary) return fmt::format("{}{}", count, kDecimalSuffixes.at(steps));
  return fmt::format("{}{}", count, steps == 0 ? "" : kBinarySuffixes.at(steps - 1));
}

}  // namespace hotconf
