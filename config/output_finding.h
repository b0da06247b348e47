#pragma once

#include <string>

#include "base/core/time.h"

namespace hotconf {

// What an output has found of the newest content that it was given. A rollout goes by this.
struct OutputFinding {
  enum class Kind {
    kOpen,
    kDelivered,
    kProven,     // Delivered, with the evidence `checked`, `answered` or `confirmed`.
    kUnhealthy,  // It fails `verify`, with a program that was not known to be healthy before.
    kRejected,   // By `check` or `verify`. The output puts its earlier files back by itself.
    kHarmful,  // The program keeps refusing it, or has fallen ill on it, and it is still in place.
  };

  std::string output;
  Kind kind = Kind::kOpen;
  std::string reason;       // Is shown to the whole fleet.
  bool can_prove = false;   // By its settings.
  Duration proving_time{};  // The longest that its `check` and `verify` take.

  bool delivered() const { return kind == Kind::kDelivered || kind == Kind::kProven; }
  bool bad() const { return kind >= Kind::kRejected; }
};

}  // namespace hotconf
