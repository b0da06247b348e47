#include "base/core/time.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

namespace hotconf {

std::string FormatTime(WallTime time, int fraction_digits) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t since_epoch = whole.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&since_epoch, &parts);
  std::string text = fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:09}", 1900 + parts.tm_year,
                                 1 + parts.tm_mon, parts.tm_mday, parts.tm_hour, parts.tm_min,
                                 parts.tm_sec, Duration(time - whole).count());
  text.resize(text.find('.') + (fraction_digits > 0 ? 1 + fraction_digits : 0));
  text += 'Z';
  return text;
}

std::optional<WallTime> ParseTime(std::string_view text) {
  const std::string terminated(text);
  std::tm parts{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  Duration fraction{0};
  if (*rest == '.') {
    Duration unit = std::chrono::seconds(1);
    for (++rest; *rest >= '0' && *rest <= '9'; ++rest) fraction += (unit /= 10) * (*rest - '0');
  }
  rest = strptime(rest, "%z", &parts);
  if (rest != terminated.c_str() + terminated.size()) return std::nullopt;
  const std::time_t offset = parts.tm_gmtoff;  // timegm() clears it.
  constexpr std::time_t kRange = 9'000'000'000;
  const std::time_t since_epoch = std::clamp(timegm(&parts) - offset, -kRange, kRange);
  return WallTime(std::chrono::seconds(since_epoch) + fraction);
}

}  // namespace hotconf
