#include "agent/engine/reload/pin.h"

#include <algorithm>
#include <utility>

#include "base/core/hash.h"
#include "base/core/text.h"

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

Result<LayerPtr> LayerToPin(std::vector<ValuePtr> values, const Snapshot& running,
                            std::string_view hash_key) {
  std::vector<std::string> lost;
  for (ValuePtr& value : values) {
    if (!IsUnsaved(*value) || IsIssued(*value)) continue;
    const ValuePtr now = FindValue(running.values, value->key);
    if (now && StandInHash(*now, hash_key) == value->hash) {
      value = now;
    } else {
      lost.push_back(value->key);
    }
  }
  if (lost.empty()) return PinnedLayer(values);
  return Error{"that generation had another " + Join(lost, ", ") +
               ", which without persistSecrets was not saved; put it back in its source first"};
}

void RecoverSecrets(const VerdictOutput& result, Pin& pin) {
  auto layer = std::make_shared<Layer>(*pin.layer);
  for (EntryPtr& entry : layer->entries) {
    if (!IsUnsaved(*entry) ||
        std::ranges::binary_search(result.changes, entry->key, {}, &Change::key))
      continue;
    const Value* now = result.verdict.snapshot->Find(entry->key);
    for (const EntryPtr& fresh : now != nullptr ? DecidingEntries(*now) : std::vector<EntryPtr>()) {
      if (fresh->origin->object == entry->origin->object) entry = fresh;
    }
  }
  pin.layer = std::move(layer);
}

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
