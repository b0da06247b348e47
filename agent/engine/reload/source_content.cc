#include "agent/engine/reload/source_content.h"

#include <algorithm>
#include <map>

#include "agent/engine/reload/emptiness.h"
#include "agent/engine/reload/hidden_entries.h"
#include "agent/engine/state/saved_state.h"
#include "base/core/hash.h"
#include "config/current_readers.h"

namespace hotconf {
namespace {

// CurrentLayers(), but with the last content of whatever has been emptied.
std::vector<LayerPtr> GuardedLayers(const SourceContent& content, Errors& emptied) {
  std::map<ObjectId, LayerPtr> earlier;
  for (const LayerPtr& layer : content.last_good ? *content.last_good : content.inherited) {
    earlier[layer->origin->object] = layer;
  }
  std::vector<LayerPtr> layers;
  for (const auto& [object, layer] : content.parsed) {
    const auto before = earlier.find(object->id);
    if (before == earlier.end()) {
      layers.push_back(layer);
    } else if (content.last_good) {
      layers.push_back(KeepWhatWasEmptied(*content.spec, *object, layer, before->second, emptied));
    } else {
      layers.push_back(RefuseWhatWasEmptied(*content.spec, *object, layer, before->second));
    }
  }
  return layers;
}

// That of its own object, which may be one part of a merged document, and else the one that wins.
EntryPtr FreshFor(const Entry& saved, const std::multimap<std::string_view, EntryPtr>& by_key) {
  EntryPtr winner;
  EntryPtr own;
  for (auto [fresh, end] = by_key.equal_range(saved.key); fresh != end; ++fresh) {
    winner = fresh->second;
    const Origin& origin = *winner->origin;
    if (origin.source == saved.origin->source && origin.object == saved.origin->object)
      own = winner;
  }
  return own ? own : winner;
}

// Takes each secret that `saved` lacks from `fresh`. One that is no longer there has been removed,
// unless `fresh` is broken: then there is no telling, and its faults become this layer's.
LayerPtr WithFreshSecrets(const LayerPtr& saved, const std::vector<LayerPtr>& fresh) {
  if (!LacksSecrets({saved})) return saved;
  std::multimap<std::string_view, EntryPtr> by_key;
  Errors faults;
  for (const LayerPtr& layer : fresh) {
    if (saved->origin && layer->origin->object != saved->origin->object) continue;
    for (const EntryPtr& entry : layer->entries) by_key.emplace(entry->key, entry);
    faults.insert(faults.end(), layer->findings.errors.begin(), layer->findings.errors.end());
  }
  auto filled = std::make_shared<Layer>(Layer{saved->origin});
  for (const EntryPtr& entry : saved->entries) {
    if (!IsUnsaved(*entry)) {
      filled->entries.push_back(entry);
    } else if (EntryPtr found = FreshFor(*entry, by_key)) {
      filled->entries.push_back(std::move(found));
    } else {
      filled->findings.errors = faults;
    }
  }
  return filled;
}

std::vector<Candidate> CandidatesOf(SourceContent& content, Edition edition) {
  content.emptied.clear();
  const std::vector<LayerPtr> current = GuardedLayers(content, content.emptied);
  const bool isolate = content.spec->isolate;
  std::vector<Candidate> candidates;
  if (content.last_good &&
      (!content.objects || content.deferred() || edition == Edition::kLastGood)) {
    const CurrentReaders readers(current);
    for (const LayerPtr& layer : *content.last_good) {
      candidates.push_back({readers.Update(WithFreshSecrets(layer, current)), isolate});
    }
    return candidates;
  }
  std::map<ObjectId, LayerPtr> last_good;
  const bool guards_keys = content.spec->guards_keys();
  if ((isolate || guards_keys) && content.last_good) {
    for (const LayerPtr& layer : *content.last_good) last_good[layer->origin->object] = layer;
  }
  for (size_t i = 0; i < current.size(); ++i) {
    const LayerPtr& layer = current[i];
    const auto earlier = last_good.find(layer->origin->object);
    LayerPtr stand_in = earlier == last_good.end() ? nullptr : earlier->second;
    if (stand_in && stand_in != layer) {
      stand_in = CurrentReaders({layer}).Update(WithFreshSecrets(stand_in, {layer}));
    }
    // To leave out what is emptied and has nothing to stand in would be to accept its emptiness.
    const Errors& own_faults = content.parsed[i].layer->findings.errors;
    const bool refused = own_faults.empty() && !layer->findings.errors.empty();
    candidates.push_back({layer, isolate && !refused, stand_in});
    // What has yet to be stored will be the newest.
    if (guards_keys)
      candidates.back().created = content.parsed[i].object->created.value_or(WallTime::max());
  }
  return candidates;
}

std::string DigestOfTexts(const std::vector<LayerPtr>& layers) {
  if (std::string plain = ContentDigest(layers); !plain.empty()) return plain;
  Digest digest;
  for (const LayerPtr& layer : layers) {
    for (const EntryPtr& entry : layer->entries) {
      const std::string& uid = entry->origin->uid;
      digest.Add(entry->key)
          .Add(!entry->secret ? entry->hash
               : uid.empty()  ? ""
                              : HmacSha256(uid, entry->hash));
    }
  }
  return digest.Finish();
}

}  // namespace

bool SourceContent::deferred() const {
  return objects && last_good && pace && rollout_digest != pace->kept &&
         rollout_digest != pace->admitted;
}

std::vector<LayerPtr> CurrentLayers(const SourceContent& content) {
  std::vector<LayerPtr> layers;
  for (const ParsedObject& parsed : content.parsed) layers.push_back(parsed.layer);
  return layers;
}

std::string RolloutDigest(const std::vector<LayerPtr>& layers) {
  std::string of_texts = DigestOfTexts(layers);
  std::map<std::string_view, std::string> stamps;
  for (const LayerPtr& layer : layers) {
    for (const EntryPtr& entry : layer->entries) {
      std::string stamp = entry->secret ? "" : FormStamp(*entry->bytes, entry->form);
      if (!stamp.empty()) stamps[entry->key] = std::move(stamp);
    }
  }
  if (stamps.empty()) return of_texts;
  Digest digest;
  digest.Add(of_texts);
  for (const auto& [key, stamp] : stamps) digest.Add(key).Add(stamp);
  return digest.Finish();
}

std::vector<LayerPtr> WithSecretsOf(const std::vector<LayerPtr>& fresh,
                                    const std::vector<LayerPtr>& saved, const std::string& digest) {
  std::vector<LayerPtr> filled;
  filled.reserve(saved.size());
  for (const LayerPtr& layer : saved) filled.push_back(WithFreshSecrets(layer, fresh));
  return RolloutDigest(filled) == digest || RolloutDigestOfVersion1(filled) == digest ? filled
                                                                                      : saved;
}

std::string RolloutDigestOfVersion1(const std::vector<LayerPtr>& layers) {
  if (std::string plain = ContentDigest(layers); !plain.empty()) return plain;
  Digest digest;
  for (const LayerPtr& layer : layers) {
    for (const EntryPtr& entry : layer->entries) {
      if (entry->form.is_empty_mapping()) continue;
      digest.Add(entry->key).Add(entry->secret ? entry->origin->version : entry->hash);
    }
  }
  return digest.Finish();
}

std::vector<Origin> Parse(const RulesPtr& rules, SourceContent& content) {
  const bool same_rules = std::exchange(content.parsed_by, rules) == rules;
  std::map<ObjectId, ParsedObject> earlier;
  for (ParsedObject& parsed : content.parsed) earlier[parsed.object->id] = std::move(parsed);
  content.parsed.clear();

  std::vector<Origin> changed;
  for (const ObjectPtr& object : content.objects.value_or(Objects())) {
    ParsedObject parsed = std::move(earlier[object->id]);
    earlier.erase(object->id);
    if (parsed.object != object || !same_rules) {
      parsed.layer = BuildLayer(*object, content.spec->layer, rules->schema, rules->limits,
                                parsed.layer.get());
    }
    if (std::exchange(parsed.object, object) != object) changed.push_back(*parsed.layer->origin);
    content.parsed.push_back(std::move(parsed));
  }
  for (const auto& [id, removed] : earlier) changed.push_back({content.spec->name(), id});
  if (content.spec->rollout) content.rollout_digest = RolloutDigest(CurrentLayers(content));
  return changed;
}

bool LacksSecrets(const std::vector<LayerPtr>& layers) {
  return std::ranges::any_of(layers, [](const LayerPtr& layer) {
    return std::ranges::any_of(layer->entries, [](const EntryPtr& e) { return IsUnsaved(*e); });
  });
}

Verdict Judge(const RulesPtr& rules, std::vector<SourceContent>& contents, const Snapshot* running,
              Edition edition) {
  std::vector<Candidate> candidates;
  std::vector<SourceContent*> owners;
  for (SourceContent& content : contents) {
    for (Candidate& candidate : CandidatesOf(content, edition)) {
      candidates.push_back(std::move(candidate));
      owners.push_back(&content);
    }
  }
  Verdict verdict = Decide(rules, candidates, running);
  if (!verdict.ok()) return verdict;
  std::ranges::move(CollisionsBetween(contents, *verdict.snapshot),
                    std::back_inserter(verdict.warnings));
  for (SourceContent& content : contents) {
    content.last_good.emplace();
    verdict.isolated.insert(verdict.isolated.end(), content.emptied.begin(), content.emptied.end());
  }
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (verdict.used[i]) owners[i]->last_good.value().push_back(verdict.used[i]);
  }
  return verdict;
}

LayerPtr PinnedLayer(const std::vector<ValuePtr>& values) {
  Layer layer;
  for (const ValuePtr& value : values) {
    std::vector<EntryPtr> entries = DecidingEntries(*value);
    std::ranges::reverse(entries);  // In a layer, the later entry wins.
    for (const EntryPtr& entry : entries) {
      auto pinned = std::make_shared<Entry>(*entry);
      pinned->secret = pinned->secret || value->secret;  // The key may have become so since.
      layer.entries.push_back(std::move(pinned));
    }
  }
  return std::make_shared<const Layer>(std::move(layer));
}

LayerPtr WithNewestIssued(const LayerPtr& pinned, const std::vector<SourceContent>& contents,
                          const std::vector<ValuePtr>& in_force) {
  std::map<std::pair<ObjectId, std::string>, EntryPtr> newest;
  const auto note = [&newest](const EntryPtr& entry) {
    if (entry->origin->issued) newest[{entry->origin->object, entry->key}] = entry;
  };
  for (const ValuePtr& value : in_force) std::ranges::for_each(DecidingEntries(*value), note);
  for (const SourceContent& content : contents) {
    for (const ParsedObject& parsed : content.parsed) {
      if (parsed.layer->findings.errors.empty()) std::ranges::for_each(parsed.layer->entries, note);
    }
  }
  auto renewed = std::make_shared<Layer>(*pinned);
  for (EntryPtr& entry : renewed->entries) {
    const auto found = newest.find({entry->origin->object, entry->key});
    if (found != newest.end()) entry = found->second;
  }
  return renewed;
}

Verdict JudgePinned(const RulesPtr& rules, const LayerPtr& pinned,
                    const std::vector<SourceContent>& contents, const Snapshot* running) {
  std::vector<LayerPtr> fresh;
  for (const SourceContent& content : contents) {
    Errors emptied;  // No news while the sources are ignored.
    for (const LayerPtr& layer : GuardedLayers(content, emptied)) fresh.push_back(layer);
  }
  return Decide(rules, {{CurrentReaders(fresh).Update(WithFreshSecrets(pinned, fresh))}}, running);
}

}  // namespace hotconf
