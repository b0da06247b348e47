#include "base/document/scalars.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

namespace hotconf {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr uint64_t kMaxMagnitude = uint64_t{1} << 63;
constexpr uint64_t kMicrosecond = 1000;
constexpr uint64_t kMillisecond = 1000 * kMicrosecond;
constexpr uint64_t kSecond = 1000 * kMillisecond;
constexpr uint64_t kMinute = 60 * kSecond;
constexpr uint64_t kHour = 60 * kMinute;

// std::from_chars takes a minus but no plus.
std::string_view WithoutPlus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

template <typename Int>
Result<Int> ParseInt(std::string_view text) {
  text = WithoutPlus(text);
  Int value = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || status == std::errc::invalid_argument) {
    return Error{"not a whole number; write decimal digits only, such as 8080"};
  }
  if (status == std::errc::result_out_of_range) {
    return Error{fmt::format("out of range; it must be from {} to {}",
                             std::numeric_limits<Int>::min(), std::numeric_limits<Int>::max())};
  }
  return value;
}

std::string_view TakePrefix(std::string_view& text, size_t size) {
  const std::string_view prefix = text.substr(0, size);
  text.remove_prefix(prefix.size());
  return prefix;
}

std::optional<uint64_t> UnitNanos(std::string_view unit) {
  if (unit == "ns") return 1;
  if (unit == "us" || unit == "\u00b5s" || unit == "\u03bcs") return kMicrosecond;
  if (unit == "ms") return kMillisecond;
  if (unit == "s") return kSecond;
  if (unit == "m") return kMinute;
  if (unit == "h") return kHour;
  return std::nullopt;
}

// Go computes this in doubles, in this order. Exact arithmetic gives other answers.
uint64_t FractionNanos(std::string_view digits, uint64_t unit) {
  uint64_t fraction = 0;
  double scale = 1;
  for (const char digit : digits) {
    if (fraction > (kMaxMagnitude - (digit - '0')) / 10) break;
    fraction = fraction * 10 + (digit - '0');
    scale *= 10;
  }
  return static_cast<uint64_t>(static_cast<double>(fraction) * (static_cast<double>(unit) / scale));
}

Error DurationOverflow() { return {"too long for a duration; the most is about 292 years"}; }

// Consumes one number and its unit.
Result<uint64_t> TakeTerm(std::string_view& text) {
  const std::string_view whole = TakePrefix(text, text.find_first_not_of(kDecimalDigits));
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = TakePrefix(text, text.find_first_not_of(kDecimalDigits));
  }
  const std::optional<uint64_t> unit =
      UnitNanos(TakePrefix(text, text.find_first_of(".0123456789")));
  if ((whole.empty() && fraction.empty()) || !unit) {
    return Error{"not a duration; write numbers with units (ns, us, ms, s, m, h), such as 1m30s"};
  }
  uint64_t count = 0;
  if (std::from_chars(whole.begin(), whole.end(), count).ec == std::errc::result_out_of_range ||
      count > kMaxMagnitude / *unit) {
    return DurationOverflow();
  }
  return count * *unit + FractionNanos(fraction, *unit);
}

// `nanos` in `unit`, a power of ten, without trailing zeros.
std::string InUnit(uint64_t nanos, uint64_t unit) {
  std::string fraction = std::to_string(unit + nanos % unit).substr(1);
  fraction.erase(fraction.find_last_not_of('0') + 1);
  return std::to_string(nanos / unit) + (fraction.empty() ? "" : "." + fraction);
}

}  // namespace

Result<bool> ParseBool(std::string_view text) {
  constexpr std::array<std::string_view, 6> kTrue = {"1", "t", "T", "true", "True", "TRUE"};
  constexpr std::array<std::string_view, 6> kFalse = {"0", "f", "F", "false", "False", "FALSE"};
  if (std::ranges::find(kTrue, text) != kTrue.end()) return true;
  if (std::ranges::find(kFalse, text) != kFalse.end()) return false;
  return Error{"not a boolean; write true or false"};
}

Result<int32_t> ParseInt32(std::string_view text) { return ParseInt<int32_t>(text); }

Result<int64_t> ParseInt64(std::string_view text) { return ParseInt<int64_t>(text); }

Result<double> ParseFloat(std::string_view text) {
  text = WithoutPlus(text);
  double value = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || status != std::errc() || !std::isfinite(value)) {
    return Error{"not a finite number; write it with a decimal point, such as 0.25 or 1e-3"};
  }
  return value;
}

Result<Duration> ParseDuration(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return Duration::zero();
  const uint64_t most = negative ? kMaxMagnitude : kMaxMagnitude - 1;
  uint64_t total = 0;
  do {
    const Result<uint64_t> term = TakeTerm(text);
    if (!term.ok()) return term.error();
    if (*term > most - total) return DurationOverflow();
    total += *term;
  } while (!text.empty());
  return Duration(static_cast<int64_t>(negative ? -total : total));
}

std::string FormatDuration(Duration duration) {
  if (duration == Duration::zero()) return "0s";
  const bool negative = duration < Duration::zero();
  const auto bits = static_cast<uint64_t>(duration.count());
  const uint64_t nanos = negative ? -bits : bits;
  std::string text = negative ? "-" : "";
  if (nanos < kMicrosecond) return text + InUnit(nanos, 1) + "ns";
  if (nanos < kMillisecond) return text + InUnit(nanos, kMicrosecond) + "\u00b5s";
  if (nanos < kSecond) return text + InUnit(nanos, kMillisecond) + "ms";
  if (nanos >= kHour) text += fmt::format("{}h", nanos / kHour);
  if (nanos >= kMinute) text += fmt::format("{}m", nanos % kHour / kMinute);
  return text + InUnit(nanos % kMinute, kSecond) + "s";
}

}  // namespace hotconf
