#pragma once

#include <cstdint>
#include <string>

namespace hotconf {

// How an output has failed to deliver a configuration that passed the verdict.
struct LocalFailure {
  enum class Stage { kRefused, kUndone, kLeftInPlace };

  Stage stage = Stage::kRefused;
  std::string output;
  uint64_t generation = 0;
  std::string reason;
};

}  // namespace hotconf
