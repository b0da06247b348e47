#include "agent/engine/reload/emptiness.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/engine/state/saved_state.h"
#include "config/current_readers.h"
#include "config/gunzip.h"

namespace hotconf {
namespace {

constexpr std::string_view kContentKept = "its last content is kept";
constexpr std::string_view kContentUnsaved = "without persistSecrets its secrets were not saved";

// `key` is empty for the whole object.
Error EmptiedError(const SourceSpec& spec, const Layer& layer, std::string key,
                   std::string_view consequence) {
  const bool folder = key.empty() && !layer.blank;
  const bool file = !folder && layer.origin->object.kind.bare;
  return {.message = fmt::format(
              "{}, and {}; to accept that, {}{}",
              folder ? "has no entries left" : "has become empty", consequence,
              layer.blank ? "write {} in it (if it is YAML or JSON) or "
              : file      ? "remove it or "
                          : "",
              spec.from_flags ? "give --allow-empty" : "set `allowEmpty: true` on the source"),
          .source = layer.origin->object.ToString(),
          .key = std::move(key),
          .origin = layer.origin};
}

bool IsWhollyEmptied(const SourceSpec& spec, const SourceObject& object, const Layer& current,
                     const Layer& earlier) {
  return !earlier.entries.empty() && IsVacant(spec, object, current);
}

// By the name of each file of a folder that has been emptied: the entry that it gave before.
std::map<std::string, EntryPtr> EmptiedFiles(const SourceObject& object, const Layer& current,
                                             const Layer& earlier) {
  std::map<std::string_view, std::string_view> blank;  // The key of each, by its file's name.
  for (const EntryPtr& entry : current.entries) {
    if (IsHollow(*entry)) blank[entry->stored_key()] = entry->key;
  }
  std::map<std::string_view, std::string_view> suspect;  // The reverse.
  for (const RawEntry& raw : object.entries) {
    if (!raw.truncatable) continue;
    if (const auto found = blank.find(raw.key); found != blank.end()) {
      suspect[found->second] = raw.key;
    } else if (raw.bytes->empty()) {  // As a gzip, it gave an error in place of an entry.
      if (const auto stem = WithoutGzipSuffix(raw.key)) suspect.emplace(*stem, raw.key);
    }
  }
  std::map<std::string, EntryPtr> emptied;
  for (const EntryPtr& entry : earlier.entries) {
    const auto found = suspect.find(entry->key);
    if (found != suspect.end() && !IsHollow(*entry)) emptied[std::string(found->second)] = entry;
  }
  return emptied;
}

}  // namespace

bool IsVacant(const SourceSpec& spec, const SourceObject& object, const Layer& layer) {
  if (!object.truncatable || !layer.entries.empty() || !layer.findings.errors.empty()) return false;
  return object.document ? layer.blank : !spec.optional;
}

LayerPtr KeepWhatWasEmptied(const SourceSpec& spec, const SourceObject& object,
                            const LayerPtr& current, const LayerPtr& last_good, Errors& emptied) {
  if (spec.allow_empty) return current;
  const bool whole = IsWhollyEmptied(spec, object, *current, *last_good);
  const auto files = EmptiedFiles(object, *current, *last_good);
  if (!whole && files.empty()) return current;

  const CurrentReaders readers({current});
  auto kept = std::make_shared<Layer>(*current);
  if (whole) {
    if (std::ranges::none_of(last_good->entries, [](const EntryPtr& e) { return IsUnsaved(*e); })) {
      emptied.push_back(EmptiedError(spec, *current, "", kContentKept));
      return readers.Update(last_good);
    }
    kept->findings.errors.push_back(EmptiedError(spec, *current, "", kContentUnsaved));
  }
  for (const auto& file : files) {
    const EntryPtr& before = file.second;
    std::erase_if(kept->findings.errors, [&](const Error& e) { return e.key == file.first; });
    std::erase_if(kept->entries,
                  [&](const EntryPtr& e) { return IsHollow(*e) && e->key == before->key; });
    if (IsUnsaved(*before)) {
      kept->findings.errors.push_back(EmptiedError(spec, *current, file.first, kContentUnsaved));
    } else {
      kept->entries.push_back(readers.Update(before));
      emptied.push_back(EmptiedError(spec, *current, file.first, kContentKept));
    }
  }
  return kept;
}

LayerPtr RefuseWhatWasEmptied(const SourceSpec& spec, const SourceObject& object,
                              const LayerPtr& current, const LayerPtr& earlier) {
  if (spec.allow_empty) return current;
  constexpr std::string_view kWhy = "its last content was read with other options";
  auto refused = std::make_shared<Layer>(*current);
  Errors& errors = refused->findings.errors;
  // Other `keys` may well leave no entries of a folder that has files.
  if (object.entries.empty() && IsWhollyEmptied(spec, object, *current, *earlier)) {
    errors.push_back(EmptiedError(spec, *current, "", kWhy));
  }
  for (const auto& [name, before] : EmptiedFiles(object, *current, *earlier)) {
    errors.push_back(EmptiedError(spec, *current, name, kWhy));
  }
  return errors.size() == current->findings.errors.size() ? current : refused;
}

}  // namespace hotconf
