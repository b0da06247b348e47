#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "agent/halt/halt.h"
#include "base/kube/lease.h"

namespace hotconf::staticpods {

// What one node wants of the Lease whose holder may restart a component. The turn never expires.
struct Claim {
  std::string node;
  // The components and digests that it would write. With any, it takes the turn once that is free,
  // unless one of them is halted.
  std::vector<std::pair<std::string, std::string>> changes;
  bool busy = false;  // A component may be down, so it keeps the turn if it has it.
  halt::Halts failures;
  size_t halts_kept = halt::kDefaultKept;

  // Returns whether it changed `lease`. Failures are recorded no later than the turn is given up.
  bool ApplyTo(kube::Lease& lease, WallTime now) const;
};

}  // namespace hotconf::staticpods
