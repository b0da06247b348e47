#include "agent/roles/reloader/decision/reading.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/core/text.h"
#include "config/fault.h"
#include "config/restart_gate.h"
#include "config/verdict.h"

namespace hotconf::reloader {
namespace {

Result<Schema> SchemaAt(const SourceObject& schemas, const SchemaPlace& place) {
  const auto entry = std::ranges::find(schemas.entries, place.key, &RawEntry::key);
  if (entry == schemas.entries.end()) {
    return Error{fmt::format("ConfigMap {} has no key {}", place.config_map, Quote(place.key))};
  }
  Errors errors;
  Schema schema = ParseSchema(*entry->bytes, errors);
  if (errors.empty()) return schema;
  return Error{fmt::format("{}/{} is not a sound schema: {}", place.config_map, place.key,
                           ToString(errors))};
}

// An entry that was unpacked has lost its ".gz".
ShortDigest StoredKey(const Layer& layer, const std::string& key) {
  const auto entry = std::ranges::find(layer.entries, key, &Entry::key);
  return ShortDigestOf(entry != layer.entries.end() ? (*entry)->stored_key() : key);
}

}  // namespace

Result<Reading> ReadSource(const SourceObject& source, const SourceObject& schemas,
                           const SchemaPlace& place) {
  Result<Schema> schema = SchemaAt(schemas, place);
  if (!schema.ok()) return schema.error();
  Reading reading;
  for (auto& [key, rule] : schema->keys) {
    if (std::exchange(rule.required, false)) reading.lacking.insert(key);
  }
  const auto rules = std::make_shared<const Rules>(Rules{.schema = *std::move(schema)});

  SourceObject judged = source;
  if (source.id == schemas.id) {
    std::erase_if(judged.entries, [&](const RawEntry& raw) { return raw.key == place.key; });
  }
  // A workload may use only the sound keys, so those at fault are set aside until the rest passes.
  while (true) {
    const LayerPtr layer = BuildLayer(judged, {.control = false}, rules->schema, rules->limits);
    for (const EntryPtr& entry : layer->entries) reading.lacking.erase(entry->key);
    const Verdict verdict = Decide(rules, {{.layer = layer}});
    if (verdict.ok()) {
      for (const ValuePtr& value : verdict.snapshot->values) {
        const std::optional<std::string> stamp = RestartStamp(*rules, *value);
        if (stamp) reading.stamps.emplace(StoredKey(*layer, value->key), ShortDigestOf(*stamp));
      }
      return reading;
    }
    std::set<ShortDigest> faulty;
    for (const Error& error : ForAnyone(verdict.errors)) {
      const ShortDigest key = StoredKey(*layer, error.key);
      reading.faults.push_back({key, error.ToString()});
      reading.stamps.emplace(key, 0);
      faulty.insert(key);
    }
    const auto at_fault = [&](const RawEntry& raw) {
      return faulty.contains(ShortDigestOf(raw.key));
    };
    if (std::erase_if(judged.entries, at_fault) == 0) {
      return Error{ToString(ForAnyone(verdict.errors))};
    }
  }
}

}  // namespace hotconf::reloader
