// Whatever parses has a canonical form, which parses to the same value.
#include <cassert>
#include <cstdint>

#include "config/value_type.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using enum hotconf::ValueType;
  const hotconf::Bytes text = hotconf::MakeBytes({reinterpret_cast<const char*>(data), size});
  for (const hotconf::ValueType type : {kBool, kInt32, kInt64, kFloat, kDuration, kQuantity}) {
    const auto first = hotconf::ParseAs(type, text);
    if (!first.ok()) continue;
    const auto second = hotconf::ParseAs(type, first->canonical);
    assert(second.ok() && second->parsed == first->parsed);
  }
  return 0;
}
