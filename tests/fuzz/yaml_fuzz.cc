#include "base/formats/format.h"
#include "round_trip.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotconf::ExpectRoundTrips(hotconf::Format::kYaml, data, size);
  return 0;
}
