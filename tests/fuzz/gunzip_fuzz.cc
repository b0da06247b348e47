// What unpacks stays within the limit, unpacks twice over as two members, and allows no byte more.
#include <cassert>
#include <cstdint>

#include "config/gunzip.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t kLimit = 100'000;
  const std::string packed(reinterpret_cast<const char*>(data), size);
  const hotconf::Result<std::string> once = hotconf::Gunzip(packed, kLimit);
  if (!once.ok()) return 0;
  assert(once->size() <= kLimit);
  const hotconf::Result<std::string> twice = hotconf::Gunzip(packed + packed, 2 * kLimit);
  assert(twice.ok() && *twice == *once + *once);
  assert(!hotconf::Gunzip(packed + '\0', kLimit).ok());
  return 0;
}
