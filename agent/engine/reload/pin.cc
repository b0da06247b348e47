#include "agent/engine/reload/pin.h"

#include <algorithm>

#include "base/core/hash.h"

namespace hotconf {
namespace {

// Of those that have loaded.
SourceStamps StampsOf(const std::vector<SourceContent>& contents, std::string_view hash_key) {
  SourceStamps stamps;
  for (const SourceContent& content : contents) {
    if (!content.objects) continue;
    Digest digest;
    for (const auto& [object, layer] : content.parsed) {
      if (object->issued) continue;
      digest.Add(ToString(layer->findings.errors));
      for (const EntryPtr& entry : layer->entries) {
        digest.Add(entry->key).Add(entry->hash).Add(FormStamp(*entry->bytes, entry->form));
      }
    }
    stamps[content.spec->Identity()] = HmacSha256(hash_key, digest.Finish());
  }
  return stamps;
}

}  // namespace

void NoteEdits(Trigger trigger, const VerdictOutput& result, std::string_view hash_key, Pin& pin) {
  if (trigger == Trigger::kRollback) {
    pin.sources = StampsOf(result.contents, hash_key);
  } else if (trigger == Trigger::kStart) {
    for (const auto& [source, stamp] : StampsOf(result.contents, hash_key)) {
      if (pin.sources.try_emplace(source, stamp).first->second != stamp) pin.overtaken = true;
    }
  } else if (trigger == Trigger::kChange || trigger == Trigger::kReload) {
    if (!std::ranges::all_of(result.changed_objects, &Origin::issued)) pin.overtaken = true;
  }
}

}  // namespace hotconf
