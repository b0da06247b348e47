#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hotconf {

// Evidence from this machine that a configuration which passed the verdict is bad.
struct LocalFailure {
  // First that it has been found, and later what came of that.
  enum class Stage { kFound, kRefused, kUndone, kLeftInPlace };

  Stage stage = Stage::kFound;
  std::string output;
  uint64_t generation = 0;
  uint64_t last_good_generation = 0;  // 0 if none is known.
  std::vector<std::string> sources;   // Those that can be to blame. None means any.
  std::string reason;                 // Is shown to the whole fleet.
};

}  // namespace hotconf
