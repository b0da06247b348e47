#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>

#include "agent/roles/extender/verdicts.h"
#include "base/core/json_fwd.h"
#include "base/core/log.h"
#include "base/core/metrics.h"

namespace hotconf::extender {

// Counts what each policy refuses, and counts and logs what it would refuse but for audit mode. Any
// thread.
class Tally {
 public:
  explicit Tally(Logger logger) : logger_(logger) {}

  // The policies in force. The counts of any other are forgotten.
  void Track(std::span<const scheduling::Policy* const> policies);
  void Add(const scheduling::Pod& pod, const Verdicts& verdicts);

  // Adds the members `policies` and `refusedWithoutPolicy`.
  void Describe(Json& status) const;
  void Measure(Metrics& metrics) const;

 private:
  struct Row {
    scheduling::Policy policy;
    uint64_t refused = 0;
    uint64_t audited = 0;
  };

  Logger logger_;
  mutable std::mutex mutex_;         // Guards all that follows.
  std::map<std::string, Row> rows_;  // By Policy::Title().
  uint64_t unknown_node_ = 0;
  uint64_t unknown_policy_ = 0;
};

}  // namespace hotconf::extender
