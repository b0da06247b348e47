#include "agent/engine/reload/source_content.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "agent/engine/reload/by_object.h"
#include "agent/engine/reload/emptiness.h"
#include "agent/engine/reload/hidden_entries.h"
#include "agent/engine/state/missing_forms.h"
#include "agent/engine/state/saved_state.h"
#include "base/core/hash.h"
#include "config/current_readers.h"

namespace hotconf {
namespace {

// CurrentLayers(), but with the last content of whatever has been emptied.
std::vector<LayerPtr> GuardedLayers(const SourceContent& content, Errors& emptied) {
  ByObject<LayerPtr> earlier(content.last_good ? content.last_good->items() : content.inherited);
  std::vector<LayerPtr> layers;
  layers.reserve(content.parsed.size());
  for (const auto& [object, layer] : content.parsed) {
    const LayerPtr* before = earlier.Find(layer);
    if (before == nullptr || *before == layer) {
      layers.push_back(layer);
    } else if (content.last_good) {
      layers.push_back(KeepWhatWasEmptied(*content.spec, *object, layer, *before, emptied));
    } else {
      layers.push_back(RefuseWhatWasEmptied(*content.spec, *object, layer, *before));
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

// `earlier`, with what it is to take from `fresh`, of which `readers` has been made.
LayerPtr Refreshed(const LayerPtr& earlier, const std::vector<LayerPtr>& fresh,
                   const CurrentReaders& readers) {
  return WithMissingForms(readers.Update(WithFreshSecrets(earlier, fresh)), readers);
}

void AddCandidates(SourceContent& content, Edition edition, std::vector<Candidate>& candidates) {
  content.emptied.clear();
  std::vector<LayerPtr> current = GuardedLayers(content, content.emptied);
  const bool isolate = content.spec->isolate;
  const bool goes_back = edition == Edition::kLastGood ||
                         (edition == Edition::kLastGoodOrIssued && !content.newly_issued());
  if (content.last_good && (!content.objects || content.deferred() || goes_back)) {
    const CurrentReaders readers(current);
    for (const LayerPtr& layer : *content.last_good) {
      candidates.push_back({Refreshed(layer, current, readers), isolate});
    }
    return;
  }
  const bool guards_keys = content.spec->guards_keys();
  std::span<const LayerPtr> stand_ins;
  if ((isolate || guards_keys) && content.last_good) stand_ins = content.last_good->items();
  ByObject<LayerPtr> last_good(stand_ins);
  candidates.reserve(candidates.size() + current.size());
  for (size_t i = 0; i < current.size(); ++i) {
    Candidate& candidate = candidates.emplace_back(Candidate{std::move(current[i])});
    const LayerPtr& layer = candidate.layer;
    const LayerPtr* earlier = last_good.Find(layer);
    if (earlier != nullptr && *earlier != layer) {
      candidate.last_good = Refreshed(*earlier, {layer}, CurrentReaders({layer}));
    } else if (earlier != nullptr && guards_keys) {
      candidate.last_good = layer;  // It cannot stand in for itself, but its keys are its own.
    }
    // To leave out what is emptied and has nothing to stand in would be to accept its emptiness.
    const auto& [object, own] = content.parsed[i];
    const bool refused =
        own != layer && own->findings.errors.empty() && !layer->findings.errors.empty();
    candidate.isolate = isolate && !refused;
    // What has yet to be stored will be the newest.
    if (guards_keys) candidate.created = object->created.value_or(WallTime::max());
  }
}

// As much as every node sees alike, and gives no way to test a guess at its text.
std::string StandInForSecret(const Entry& entry) {
  const Origin& origin = *entry.origin;
  if (!origin.uid.empty()) return HmacSha256(origin.uid, entry.hash.hex());
  if (origin.issued) return "";
  if (entry.revision > 0) return std::to_string(entry.revision);
  // A store of secrets counts its versions, whereas an ETag may be a hash of the content.
  std::string version = origin.object.kind.secret ? origin.version : "";
  const Form::Kind kind = entry.form.kind();
  if (kind == Form::Kind::kBytes || kind == Form::Kind::kText || kind == Form::Kind::kString) {
    return version;
  }
  return version + " " + std::string(Form::KindName(kind));
}

std::string DigestOfTexts(const std::vector<LayerPtr>& layers) {
  if (std::string plain = ContentDigest(layers); !plain.empty()) return plain;
  Digest digest;
  for (const LayerPtr& layer : layers) {
    for (const EntryPtr& entry : layer->entries) {
      digest.Add(entry->key).Add(entry->secret ? StandInForSecret(*entry) : entry->hash.hex());
    }
  }
  return digest.Finish();
}

}  // namespace

bool SourceContent::deferred() const {
  return objects && last_good && pace && rollout_digest != pace->kept &&
         rollout_digest != pace->admitted;
}

bool SourceContent::newly_issued() const {
  if (parsed.empty() || !parsed.front().object->issued) return false;
  return !last_good || last_good->empty() ||
         last_good->front()->origin->version != parsed.front().object->version;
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
      digest.Add(entry->key).Add(entry->secret ? entry->origin->version : entry->hash.hex());
    }
  }
  return digest.Finish();
}

std::vector<Origin> Parse(const RulesPtr& rules, SourceContent& content) {
  const bool same_rules = std::exchange(content.parsed_by, rules) == rules;
  const std::vector<ParsedObject>& earlier = content.parsed;
  ByObject<ParsedObject> by_object(earlier);
  std::vector<bool> remains(earlier.size());

  std::vector<Origin> changed;
  content.entries_parsed = 0;
  std::vector<ParsedObject> parsed;
  parsed.reserve(earlier.size());
  for (const ObjectPtr& object : content.objects.value_or(SharedObjects())) {
    const ParsedObject* before = by_object.Find(object);
    const bool same = before != nullptr && before->object == object;
    if (before != nullptr) remains[before - earlier.data()] = true;
    LayerPtr layer = before != nullptr ? before->layer : nullptr;
    if (!same || !same_rules) {
      layer = BuildLayer(*object, content.spec->layer, rules->schema, rules->limits, layer.get());
      content.entries_parsed += layer->entries.size();
    }
    if (!same) changed.push_back(*layer->origin);
    parsed.push_back({object, std::move(layer)});
  }
  for (size_t i = 0; i < earlier.size(); ++i) {
    if (!remains[i]) changed.push_back({content.spec->name(), earlier[i].object->id});
  }
  content.parsed = std::move(parsed);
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
  std::vector<size_t> ends;  // Of the candidates of each.
  for (SourceContent& content : contents) {
    AddCandidates(content, edition, candidates);
    ends.push_back(candidates.size());
  }
  Verdict verdict = Decide(rules, candidates, running);
  if (!verdict.ok()) return verdict;
  std::ranges::move(CollisionsBetween(contents, *verdict.snapshot),
                    std::back_inserter(verdict.warnings));
  size_t next = 0;
  for (size_t i = 0; i < contents.size(); ++i) {
    std::vector<LayerPtr> used;
    used.reserve(ends[i] - next);
    for (; next < ends[i]; ++next) {
      if (verdict.used[next]) used.push_back(std::move(verdict.used[next]));
    }
    contents[i].last_good = std::move(used);
    std::ranges::copy(contents[i].emptied, std::back_inserter(verdict.isolated));
  }
  verdict.used.clear();
  return verdict;
}

LayerPtr PinnedLayer(const std::vector<ValuePtr>& values) {
  Layer layer;
  for (const ValuePtr& value : values) {
    std::vector<EntryPtr> entries = DecidingEntries(*value);
    std::ranges::reverse(entries);  // In a layer, the later entry wins.
    for (const EntryPtr& entry : entries) {
      // The key may have become secret since.
      layer.entries.push_back(value->secret ? AsSecret(entry) : entry);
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
  return Decide(rules, {{Refreshed(pinned, fresh, CurrentReaders(fresh))}}, running);
}

}  // namespace hotconf
