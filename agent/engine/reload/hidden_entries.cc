#include "agent/engine/reload/hidden_entries.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "agent/engine/reload/by_object.h"
#include "config/fault.h"

namespace hotconf {
namespace {

// Null if `entry` is, or is merged into, its key's value, at once or after a restart.
const Entry* EntryThatHides(const Entry& entry, const Snapshot& running, const HoldsByKey& holds) {
  const Hold* hold = holds.Find(entry.key);
  const Value* value = hold != nullptr ? hold->wanted.get() : running.Find(entry.key);
  if (value == nullptr || !value->entry || value->overridden.empty()) return nullptr;
  // That two secrets are equal would tell of both.
  if (value->entry->hash == entry.hash && !value->confidential() && !entry.secret) return nullptr;
  const auto is_its_own = [&entry](const EntryPtr& part) {
    return part->origin->object == entry.origin->object;
  };
  const bool counts = is_its_own(value->entry) || std::ranges::any_of(value->patched, is_its_own);
  return counts ? nullptr : value->entry.get();
}

void NoteVersions(const Layer& before, const Layer& after,
                  std::map<std::string, std::string>& versions) {
  std::span<const EntryPtr> was = before.entries;
  std::span<const EntryPtr> is = after.entries;
  // Most edits leave all but a few entries in their places.
  const auto same = [](const EntryPtr& a, const EntryPtr& b) {
    return a->hash == b->hash && a->key == b->key;
  };
  while (!was.empty() && !is.empty() && same(was.front(), is.front())) {
    was = was.subspan(1);
    is = is.subspan(1);
  }
  while (!was.empty() && !is.empty() && same(was.back(), is.back())) {
    was = was.first(was.size() - 1);
    is = is.first(is.size() - 1);
  }
  std::map<std::string, Hash> gone;
  for (const EntryPtr& entry : was) gone[entry->key] = entry->hash;
  for (const EntryPtr& entry : is) {
    const auto earlier = gone.extract(entry->key);
    if (!earlier || earlier.mapped() != entry->hash) versions[entry->key] = after.origin->version;
  }
  for (const auto& [key, hash] : gone) versions.erase(key);
}

}  // namespace

void EditedEntries::Note(const std::vector<LayerPtr>& before, const std::vector<LayerPtr>& after) {
  ByObject<LayerPtr> earlier(before);
  std::vector<bool> remains(before.size());
  for (const LayerPtr& layer : after) {
    const LayerPtr* was = earlier.Find(layer);
    if (was == nullptr) continue;
    remains[was - before.data()] = true;
    if (*was == layer || (*was)->origin->version == layer->origin->version) continue;
    NoteVersions(**was, *layer, versions_[layer->origin->object]);
  }
  for (size_t i = 0; i < before.size(); ++i) {
    if (!remains[i]) versions_.erase(before[i]->origin->object);
  }
}

std::vector<HiddenEntry> EditedEntries::HiddenIn(const Layer& layer, const Snapshot& running,
                                                 const HoldsByKey& holds) const {
  const auto edits = versions_.find(layer.origin->object);
  std::vector<HiddenEntry> hidden;
  for (const EntryPtr& entry : layer.entries) {
    const Entry* winner = EntryThatHides(*entry, running, holds);
    if (winner == nullptr) continue;
    hidden.push_back({entry->key, winner->origin->object});
    if (edits != versions_.end() && edits->second.contains(entry->key)) {
      hidden.back().edited_in = edits->second.at(entry->key);
    }
  }
  // Whatever its last edit was, that is hidden.
  if (hidden.size() == layer.entries.size()) {
    for (HiddenEntry& entry : hidden) entry.edited_in = layer.origin->version;
  }
  return hidden;
}

Errors CollisionsBetween(const std::vector<SourceContent>& contents, const Snapshot& snapshot) {
  std::set<std::string_view> peers;
  for (const SourceContent& content : contents) {
    if (content.spec->warns_of_collisions) peers.insert(content.spec->name());
  }
  Errors warnings;
  if (peers.size() < 2) return warnings;
  for (const ValuePtr& value : snapshot.values) {
    const Entry* winner = value->entry.get();
    for (const EntryPtr& loser : value->overridden) {
      const Origin& above = *winner->origin;
      const Origin& below = *loser->origin;
      if (above.source != below.source && above.object != below.object &&
          peers.contains(above.source) && peers.contains(below.source)) {
        warnings.push_back(FaultIn(
            *winner, fmt::format("{0} in {1} replaces {0} in {2}; rename one of them", value->key,
                                 above.object.ToString(), below.object.ToString())));
      }
      winner = loser.get();
    }
  }
  return warnings;
}

}  // namespace hotconf
