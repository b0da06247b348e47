// A state file is refused or read, and what is read can be used and saved again. The input is the
// `state` member, to which this adds a checksum that fits, or the fuzzer would get no further.
#include <cassert>
#include <cstdint>

#include "agent/engine/state/saved_state.h"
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
  const EncodedState saved = EncodeState(*state, {}, /*persist_secrets=*/true, "key");
  const Result<SavedState> again =
      DecodeState(saved.index, [&saved](const std::string& name) { return *saved.blobs.at(name); });
  assert(again.ok() && Changes(state->values, again->values).empty());
}

}  // namespace
}  // namespace hotconf

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotconf::Exercise({reinterpret_cast<const char*>(data), size});
  return 0;
}
