// A state file is refused or read, and what is read can be used and saved again. The input is the
// `state` member, to which this adds a checksum that fits, or the fuzzer would get no further.
#include <cassert>
#include <cstdint>
#include <map>

#include "agent/engine/state/state_format.h"
#include "base/core/hash.h"
#include "base/core/json.h"

namespace hotconf {
namespace {

void Exercise(std::string_view text) {
  const BlobReader read_blob = [](const std::string&) { return std::string("blob"); };
  const Result<Json> member = ParseJson(text);
  const std::string index =
      member.ok()
          ? DumpJson({{"version", 1}, {"checksum", Sha256(DumpJson(*member))}, {"state", *member}})
          : std::string(text);
  const Result<SavedState> state = DecodeState(index, read_blob);
  if (!state.ok()) return;

  const Snapshot current{.generation = state->generation, .values = state->values};
  const auto earlier = state->history.ValuesAt(state->generation - 1, current);
  assert(earlier.ok() || earlier.error().code == ErrorCode::kNotFound);
  std::map<std::string, std::string> blobs;
  const EncodedState saved =
      EncodeState(*state, {.rules = std::make_shared<const Rules>(), .persist = true},
                  [&blobs](const std::string& name, std::string_view bytes) {
                    blobs[name] = bytes;
                    return BlobClaim();
                  });
  const Result<SavedState> again =
      DecodeState(saved.index, [&blobs](const std::string& name) { return blobs.at(name); });
  assert(again.ok() && Changes(state->values, again->values).empty());
}

}  // namespace
}  // namespace hotconf

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotconf::Exercise({reinterpret_cast<const char*>(data), size});
  return 0;
}
