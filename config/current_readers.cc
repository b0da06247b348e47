#include "config/current_readers.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

namespace hotconf {
namespace {

// State of version 1 has no forms. The entry that has that key now tells its place in the tree, and
// its kind too where the earlier text is plainly of that kind.
EntryPtr WithFormOf(const Entry& current, const EntryPtr& earlier) {
  if (earlier->form.is_parsed() || !current.form.is_parsed() || !earlier->bytes) return earlier;
  const bool alike = FormStamp(*earlier->bytes, Form(current.form.kind())).empty();
  auto placed = std::make_shared<Entry>(*earlier);
  placed->form = current.hash == earlier->hash
                     ? current.form
                     : Form(alike ? current.form.kind() : Form::Kind::kText, current.form.dots());
  return placed;
}

}  // namespace

CurrentReaders::CurrentReaders(const std::vector<LayerPtr>& layers) {
  for (const LayerPtr& layer : layers) {
    if (!layer || !layer->origin) continue;
    Object& object = by_source_[layer->origin->source][layer->origin->object];
    object.layer = layer.get();
    for (const EntryPtr& entry : layer->entries) object.entries[entry->key] = entry.get();
  }
}

EntryPtr CurrentReaders::Update(const EntryPtr& earlier) const {
  const auto source = by_source_.find(earlier->origin->source);
  if (source == by_source_.end()) return earlier;
  const auto object = source->second.find(earlier->origin->object);
  if (object == source->second.end()) return earlier;
  const auto& [layer, entries] = object->second;

  std::optional<Readers> now = layer->open_to_all ? Readers() : layer->readers;
  bool replaces = layer->open_to_all || !earlier->readers_known;
  if (const auto same_key = entries.find(earlier->key); same_key != entries.end()) {
    if (!same_key->second->readers_known) return earlier;
    now = same_key->second->readers;
    replaces = replaces || same_key->second->hash == earlier->hash;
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
  for (EntryPtr& entry : updated->entries) {
    entry = Update(entry);
    const auto source = by_source_.find(entry->origin->source);
    if (source == by_source_.end()) continue;
    const auto object = source->second.find(entry->origin->object);
    if (object == source->second.end()) continue;
    const auto& current = object->second.entries;
    if (current.contains(entry->key)) entry = WithFormOf(*current.at(entry->key), entry);
  }
  return updated->entries == earlier->entries ? earlier : updated;
}

}  // namespace hotconf
