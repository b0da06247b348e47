#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "agent/roles/admission/review.h"
#include "base/core/log.h"
#include "base/core/metrics.h"
#include "base/http_server/exchange.h"

namespace hotconf::admission {

// The one way out for answers, so that each is counted and each denial is logged. Any thread.
class Decisions {
 public:
  explicit Decisions(Logger logger) : logger_(logger) {}

  void Send(http::Exchange& exchange, Webhook webhook, const Review& review, const Answer& answer);
  // The same, without the sending.
  void Record(Webhook webhook, const Review& review, const Answer& answer);
  void Measure(Metrics& metrics) const;

 private:
  struct Counts {
    std::atomic<uint64_t> allowed = 0;
    std::atomic<uint64_t> patched = 0;
    std::atomic<uint64_t> denied = 0;
  };

  const Logger logger_;
  std::array<Counts, 3> counts_;  // By Webhook.
};

}  // namespace hotconf::admission
