#pragma once

#include <chrono>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/core/time.h"

namespace hotconf::reloader {

// The times of the week, in UTC, at which a workload may be restarted.
class Window {
 public:
  // "[DAYS] HH:MM-HH:MM", or several with semicolons between. DAYS is like "Mon-Wed,Sat", in any
  // letter case. Hours that pass midnight belong to the day on which they begin.
  static Result<Window> Parse(std::string_view text);

  // `now` itself while it is open.
  WallTime NextOpen(WallTime now) const;

 private:
  struct Span {
    std::chrono::minutes start;  // From the start of Monday.
    std::chrono::minutes length;
  };

  Result<void> Add(std::string_view part);

  std::vector<Span> spans_;
};

}  // namespace hotconf::reloader
