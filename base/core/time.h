#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace hotconf {

using Duration = std::chrono::nanoseconds;
using WallTime = std::chrono::system_clock::time_point;    // For what is shown or stored.
using SteadyTime = std::chrono::steady_clock::time_point;  // For deadlines.

inline WallTime WallNow() { return std::chrono::system_clock::now(); }
inline double Seconds(Duration span) { return std::chrono::duration<double>(span).count(); }

// RFC 3339 in UTC, with 0 to 9 fractional digits.
std::string FormatTime(WallTime time, int fraction_digits = 3);
// RFC 3339. Years beyond the clock's range, such as Go's zero time, give its nearest end.
std::optional<WallTime> ParseTime(std::string_view text);

}  // namespace hotconf
