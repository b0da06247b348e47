#include <algorithm>
#include <span>

#include "agent/engine/state/state_format.h"
#include "agent/engine/state/state_part.h"
#include "base/core/hash.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "config/value_type.h"

namespace hotconf {
namespace {

// A file's name may be any bytes, and must come back the same.
Json EncodeName(const std::string& name) {
  return IsUtf8(name) ? Json(name) : Json{{"base64", Base64Encode(name)}};
}

Json EncodeReaders(const Readers& readers) {
  if (readers.group) return *readers.group;
  return readers.everyone ? "everyone" : "owner";
}

Json EncodeAddresses(const SourceAddresses& addresses) {
  Json json = Json::object();
  for (const auto& [source, address] : addresses) {
    json[source] = {{"place", EncodeName(address.place)}, {"hash", address.hash}};
    if (!address.members.empty()) json[source]["members"] = address.members;
  }
  return json;
}

void PutForm(const Form& form, bool with_content, Json& json) {
  if (!form.is_parsed()) return;
  json["kind"] = Form::KindName(form.kind());
  if (!form.dots().empty()) json["dots"] = form.dots();
  if (!with_content) return;
  for (const Form::Spelled& scalar : form.spelled()) {
    json["spelled"].push_back(
        {{"index", scalar.index}, {"kind", Form::KindName(scalar.kind)}, {"text", scalar.text}});
  }
}

// Encodes one part, or the index. Each has a table of origins of its own.
class PartEncoder {
 public:
  PartEncoder(const SecretsPolicy& policy, const BlobWriter& write_blob,
              const EarlierParts& earlier)
      : policy_(policy), write_blob_(write_blob), earlier_(earlier) {}

  EncodedState EncodeIndex(const SavedState& state) && {
    Json json = {{"generation", state.generation},
                 {"heldSince", Json::object()},
                 {"lastGood", Json::object()}};
    json["values"] = InParts(state.values.items(), &PartEncoder::EncodeValue);
    json["history"] = InParts(
        std::vector<AttemptPtr>(state.history.attempts().begin(), state.history.attempts().end()),
        &PartEncoder::EncodeAttempt);
    for (const auto& [key, since] : state.held_since) {
      if (IsUtf8(key)) json["heldSince"][key] = FormatTime(since);
    }
    for (const OutputValue& own : state.output_values) {
      json["outputValues"].push_back({{"output", own.output},
                                      {"key", EncodeName(own.key)},
                                      {"value", EncodeValue(own.value)},
                                      {"since", FormatTime(own.since)}});
    }
    json["bootId"] = state.boot_id;
    for (const auto& [source, layers] : state.last_good) {
      json["lastGood"][source] = InParts(layers.items(), &PartEncoder::EncodeLayer);
    }
    for (const auto& [source, saved] : state.rollouts) {
      Json& rollout = json["rollouts"][source] = ToJson(saved.record);
      for (const auto& [digest, layers] : saved.earlier) {
        rollout["contents"][digest] = InParts(layers, &PartEncoder::EncodeLayer);
      }
    }
    if (state.addresses) json["addresses"] = EncodeAddresses(*state.addresses);
    if (state.moved_at > 0) json["movedAt"] = state.moved_at;
    if (state.damage_acknowledged) json["damageAcknowledged"] = true;
    if (state.pin) {
      json["pin"] = {{"generation", state.pin->generation},
                     {"since", FormatTime(state.pin->since)},
                     {"entries", EncodeEntries(*state.pin->layer)},
                     {"sources", state.pin->sources},
                     {"overtaken", state.pin->overtaken}};
    }
    json["origins"] = std::move(origins_);
    const std::string body = DumpJson(json);
    return {R"({"version":2,"checksum":")" + Sha256(body) + R"(","state":)" + body + "}\n", policy_,
            std::make_shared<const StatePart>(std::move(part_))};
  }

 private:
  template <typename T, typename Encode>
  StatePart EncodePart(std::span<const T> items, Encode encode) && {
    // A file of its own takes two syncs, which cost more than writing this much again.
    constexpr size_t kMaxInline = 4 * kKiB;
    Json json;
    json["items"] = List(items, encode);
    json["origins"] = std::move(origins_);
    const std::string text = DumpJson(json);
    part_.reference["part"] =
        text.size() <= kMaxInline ? std::move(json) : Json(AddBlob(Sha256(text), text));
    return std::move(part_);
  }

  PartEncoder Nested() const { return {policy_, write_blob_, earlier_}; }

  template <typename T, typename Encode>
  StatePartPtr NextPart(std::span<const std::shared_ptr<const T>> rest, Encode encode) const {
    if (StatePartPtr known = earlier_.Find(rest)) return known;
    PartCutter cutter;
    size_t size = 0;
    bool ends_itself = false;
    while (size < rest.size() && !ends_itself) ends_itself = cutter.EndsWith(*rest[size++]);
    auto part = std::make_shared<StatePart>(Nested().EncodePart(rest.first(size), encode));
    part->items.assign(rest.begin(), rest.begin() + size);
    part->ends_itself = ends_itself;
    return part;
  }

  template <typename T, typename Encode>
  Json InParts(const std::vector<std::shared_ptr<const T>>& items, Encode encode) {
    Json list = Json::array();
    for (std::span<const std::shared_ptr<const T>> rest = items; !rest.empty();) {
      const StatePart& part = *part_.parts.emplace_back(NextPart(rest, encode));
      list.push_back(part.reference);
      rest = rest.subspan(part.items.size());
    }
    return list;
  }

  template <typename Items, typename Encode>
  Json List(const Items& items, Encode encode) {
    Json list = Json::array();
    for (const auto& item : items) list.push_back((this->*encode)(item));
    return list;
  }

  size_t OriginIndex(const Origin& origin) {
    const auto [at, added] = origin_indexes_.emplace(&origin, origins_.size());
    if (added) {
      origins_.push_back({{"source", EncodeName(origin.source)},
                          {"kind", origin.object.kind.name},
                          {"namespace", origin.object.ns},
                          {"name", EncodeName(origin.object.name)},
                          {"uid", origin.uid},
                          {"version", origin.version}});
      if (origin.issued) origins_.back()["issued"] = true;
    }
    return at->second;
  }

  std::string AddBlob(std::string name, std::string_view bytes) {
    part_.blobs.push_back(write_blob_(name, bytes));
    return name;
  }

  // What is large gets a file of its own, which all that have that content share.
  void PutContent(const std::string& bytes, const Hash& hash, Json& json) {
    constexpr size_t kMaxInline = 1024;
    if (bytes.size() <= kMaxInline && IsUtf8(bytes)) {
      json["text"] = bytes;
    } else {
      json["blob"] = AddBlob(hash.hex(), bytes);
    }
  }

  Json EncodeEntry(const Entry& entry, bool secret) {
    Json json = {{"key", EncodeName(entry.key)}, {"origin", OriginIndex(*entry.origin)}};
    secret = !entry.form.is_empty_mapping() &&
             (secret || entry.secret || policy_.rules->schema.IsSecret(entry.key));
    if (secret) json["secret"] = true;
    if (!entry.control) json["control"] = false;
    if (entry.line > 0) json["line"] = entry.line;
    if (entry.revision > 0) json["revision"] = entry.revision;
    if (entry.readers_known) json["readers"] = EncodeReaders(entry.readers);
    const bool stored = !IsUnsaved(entry) && (!secret || policy_.persist);
    PutForm(entry.form, stored, json);
    if (stored) {
      PutContent(*entry.bytes, entry.hash, json);
    } else if (!entry.blank) {
      json["filled"] = true;
    }
    return json;
  }

  Json EncodeLayerEntry(const EntryPtr& entry) { return EncodeEntry(*entry, false); }

  Json EncodeEntries(const Layer& layer) {
    return layer.entries.size() <= kLeastPartWeight
               ? List(layer.entries, &PartEncoder::EncodeLayerEntry)
               : InParts(layer.entries, &PartEncoder::EncodeLayerEntry);
  }

  Json EncodeLayer(const LayerPtr& layer) {
    Json json = {{"origin", OriginIndex(*layer->origin)}};
    json["entries"] = EncodeEntries(*layer);
    return json;
  }

  Json EncodeValue(const ValuePtr& value) {
    if (!value) return nullptr;
    const bool secret = !value->form.is_empty_mapping() &&
                        (value->secret || policy_.rules->schema.IsSecret(value->key));
    Json json = {{"key", EncodeName(value->key)}, {"type", TypeName(value->type)}};
    if (secret) json["secret"] = true;
    const bool stored = !IsUnsaved(*value) && (!secret || policy_.persist);
    PutForm(value->form, stored, json);
    if (stored) {
      PutContent(*value->bytes, value->hash, json);
      if (value->spelling) json["spelling"] = *value->spelling;
    } else {
      json["standIn"] = std::string(kStandInPrefix) + StandInHash(*value, policy_.hash_key).hex();
    }
    json["entries"] = Json::array();
    for (const EntryPtr& entry : DecidingEntries(*value)) {
      Json& saved = json["entries"].emplace_back(EncodeEntry(*entry, secret));
      if (std::ranges::count(value->patched, entry) > 0) saved["patched"] = true;
    }
    return json;
  }

  Json EncodeChange(const Change& change) {
    return {{"key", EncodeName(change.key)},
            {"before", EncodeValue(change.before)},
            {"after", EncodeValue(change.after)}};
  }

  // An attempt never changes, so its parts need not fall where they did before.
  Json EncodeChanges(std::span<const Change> rest) {
    if (rest.size() <= kMostPartWeight) return List(rest, &PartEncoder::EncodeChange);
    Json list = Json::array();
    while (!rest.empty()) {
      const std::span<const Change> run = rest.first(std::min(rest.size(), kMostPartWeight));
      part_.parts.push_back(
          std::make_shared<const StatePart>(Nested().EncodePart(run, &PartEncoder::EncodeChange)));
      list.push_back(part_.parts.back()->reference);
      rest = rest.subspan(run.size());
    }
    return list;
  }

  Json EncodeError(const Error& error) {
    Json json = ToJson(error);
    json["quotes"] =
        error.origin && error.origin->quoted ? Json(OriginIndex(*error.origin)) : Json();
    return json;
  }

  Json EncodeAttempt(const AttemptPtr& attempt) {
    return {{"time", FormatTime(attempt->time)},
            {"trigger", attempt->trigger},
            {"outcome", OutcomeName(attempt->outcome)},
            {"generation", attempt->generation},
            {"skipped", attempt->skipped},
            {"digest", attempt->digest},
            {"objects", List(attempt->objects, &PartEncoder::OriginIndex)},
            {"changes", EncodeChanges(attempt->changes)},
            {"held", attempt->held},
            {"output", attempt->output},
            {"errors", List(attempt->errors, &PartEncoder::EncodeError)}};
  }

  const SecretsPolicy& policy_;
  const BlobWriter& write_blob_;
  const EarlierParts& earlier_;
  Json origins_ = Json::array();
  std::map<const Origin*, size_t> origin_indexes_;
  StatePart part_;
};

}  // namespace

EncodedState EncodeState(const SavedState& state, const SecretsPolicy& policy,
                         const BlobWriter& write_blob, const EncodedState* earlier) {
  EarlierParts parts;
  if (earlier != nullptr && earlier->policy == policy) parts.AddThoseOf(*earlier->root);
  return PartEncoder(policy, write_blob, parts).EncodeIndex(state);
}

}  // namespace hotconf
