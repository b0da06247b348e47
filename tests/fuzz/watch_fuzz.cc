// However a watch's bytes are cut into pieces, they decode to the same changes.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include "base/kube/wire.h"
#include "watchers/kube/object_source.h"

namespace {

using hotconf::kube::JsonView;

hotconf::kube::Decoded AsText(JsonView object) {
  auto text = std::make_shared<const std::string>(object.ToJsonText());
  if (!hotconf::kube::DecodeSourceObject(hotconf::kConfigMapKind, *text).ok()) std::abort();
  return text;
}

// All that a reader of `stream` learns, when it arrives `piece` bytes at a time.
std::string Transcript(std::string_view stream, size_t piece) {
  hotconf::kube::LineBuffer buffer;
  std::string changes;
  std::string version;
  for (size_t at = 0; at < stream.size(); at += piece) {
    buffer.Append(stream.substr(at, piece));
    const hotconf::kube::EventBatch batch = hotconf::kube::DecodeEvents(buffer.TakeLines(), AsText);
    for (const auto& [key, object] : batch.changes) {
      changes += key.ns + "/" + key.name + "=";
      changes += object ? *static_cast<const std::string*>(object.get()) : "gone";
    }
    if (!batch.version.empty()) version = batch.version;
    if (batch.error) return changes.append(version).append(batch.error->message);
  }
  return changes + version;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view stream(reinterpret_cast<const char*>(data), size);
  if (Transcript(stream, size) != Transcript(stream, 1 + size % 61)) std::abort();
  const auto page = hotconf::kube::DecodePage(stream, AsText);
  if (page.ok() && page->version.empty()) std::abort();
  return 0;
}
