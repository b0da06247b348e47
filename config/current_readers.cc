#include "config/current_readers.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

namespace hotconf {

CurrentReaders::CurrentReaders(const std::vector<LayerPtr>& layers) {
  for (const LayerPtr& layer : layers) {
    if (!layer || !layer->origin) continue;
    Object& object = by_source_[layer->origin->source][layer->origin->object];
    object.layer = layer.get();
    object.entries.reserve(layer->entries.size());
    for (const EntryPtr& entry : layer->entries) object.entries[entry->key] = entry.get();
  }
}

const CurrentReaders::Object* CurrentReaders::ObjectOf(const Entry& earlier) const {
  const auto source = by_source_.find(earlier.origin->source);
  if (source == by_source_.end()) return nullptr;
  const auto object = source->second.find(earlier.origin->object);
  return object != source->second.end() ? &object->second : nullptr;
}

const Entry* CurrentReaders::SuccessorOf(const Entry& earlier) const {
  const Object* object = ObjectOf(earlier);
  if (object == nullptr) return nullptr;
  const auto same_key = object->entries.find(earlier.key);
  return same_key != object->entries.end() ? same_key->second : nullptr;
}

EntryPtr CurrentReaders::Update(const EntryPtr& earlier) const {
  const Object* object = ObjectOf(*earlier);
  if (object == nullptr) return earlier;
  const Layer& layer = *object->layer;

  std::optional<Readers> now = layer.open_to_all ? Readers() : layer.readers;
  bool replaces = layer.open_to_all || !earlier->readers_known;
  if (const Entry* successor = SuccessorOf(*earlier)) {
    if (!successor->readers_known) return earlier;
    now = successor->readers;
    replaces = replaces || successor->hash == earlier->hash;
  }
  if (!now) return earlier;
  const Readers readers = replaces ? *now : CommonReaders(earlier->readers, *now);
  if (earlier->readers_known && readers == earlier->readers) return earlier;
  auto updated = std::make_shared<Entry>(*earlier);
  updated->readers = readers;
  updated->readers_known = true;
  return updated;
}

ValuePtr CurrentReaders::Update(const ValuePtr& earlier) const {
  if (!earlier || !earlier->entry) return earlier;
  const EntryPtr entry = Update(earlier->entry);
  if (entry == earlier->entry && earlier->patched.empty()) return earlier;
  auto updated = std::make_shared<Value>(*earlier);
  updated->entry = entry;
  for (EntryPtr& part : updated->patched) {
    const EntryPtr before = std::exchange(part, Update(part));
    std::ranges::replace(updated->overridden, before, part);
  }
  if (entry == earlier->entry && updated->patched == earlier->patched) return earlier;
  return updated;
}

LayerPtr CurrentReaders::Update(const LayerPtr& earlier) const {
  auto updated = std::make_shared<Layer>(*earlier);
  for (EntryPtr& entry : updated->entries) entry = Update(entry);
  return updated->entries == earlier->entries ? earlier : updated;
}

}  // namespace hotconf
