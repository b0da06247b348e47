// Any text gives a layer or errors, and a document that parses survives a trip through JSON.
#include <cassert>
#include <cstdint>

#include "base/document/document.h"
#include "config/layer.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const hotconf::Limits limits{.alias_nodes = 2000};
  const hotconf::SourceObject file{
      .id = {.name = "fuzz.yaml"},
      .document = hotconf::MakeBytes({reinterpret_cast<const char*>(data), size})};
  const hotconf::LayerPtr layer = hotconf::BuildLayer(file, {}, {}, limits);

  const auto documents = hotconf::ParseDocuments(*file.document, limits);
  if (!documents.ok()) {
    assert(!layer->findings.errors.empty());
    return 0;
  }
  for (const hotconf::Node& document : *documents) {
    const std::string json = hotconf::ToJsonText(document);
    const auto again = hotconf::ParseDocument(json, {.depth = 2 * limits.depth});
    assert(again.ok() && hotconf::ToJsonText(*again) == json);
  }
  return 0;
}
