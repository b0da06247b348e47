#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace hotconf::test {

// The number in that environment variable, with which a run chooses a simulation's seeds.
inline uint64_t NumberIn(const char* variable, uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : otherwise;
}

}  // namespace hotconf::test
