#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "base/core/time.h"

namespace hotconf::reloader {

// When each scope's workloads are next to be listed. Pure.
class Agenda {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  // No later than that.
  void Add(const std::string& scope, TimePoint due);
  // For something that is still owed: soon, and then less often, down to once in `longest`.
  void AddRetry(const std::string& scope, TimePoint now, Duration longest);
  // There is news, so the next retry is soon again.
  void Hasten(const std::string& scope) { retries_.erase(scope); }

  std::optional<TimePoint> next() const;
  size_t CountDue(TimePoint now) const;
  // The scope that has waited longest, if any is due, or "" if `may_take_all` and many are.
  // Removes all that it covers: looking at them shows what is due next.
  std::optional<std::string> Take(TimePoint now, bool may_take_all);

 private:
  struct Retry {
    Duration delay = std::chrono::seconds(1);
    bool asked = false;  // Since the last look.
  };

  std::map<std::string, TimePoint> due_;
  std::map<std::string, Retry> retries_;
};

}  // namespace hotconf::reloader
