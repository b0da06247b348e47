#include <algorithm>

#include "agent/engine/state/saved_state.h"
#include "base/core/hash.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "config/value_type.h"

namespace hotconf {
namespace {

constexpr std::string_view kStandInPrefix = "hmac:";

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
  }
  return json;
}

std::string_view KindName(Form::Kind kind) {
  return Form::kKindNames.at(static_cast<size_t>(kind));
}

void PutForm(const Form& form, bool with_content, Json& json) {
  if (!form.is_parsed()) return;
  json["kind"] = KindName(form.kind());
  if (!form.dots().empty()) json["dots"] = form.dots();
  if (!with_content) return;
  for (const Form::Spelled& scalar : form.spelled()) {
    json["spelled"].push_back(
        {{"index", scalar.index}, {"kind", KindName(scalar.kind)}, {"text", scalar.text}});
  }
}

class StateEncoder {
 public:
  StateEncoder(const Schema& schema, bool persist_secrets, std::string_view hash_key)
      : schema_(schema), persist_secrets_(persist_secrets), hash_key_(hash_key) {}

  EncodedState Encode(const SavedState& state) && {
    Json json = {{"generation", state.generation},
                 {"values", List(state.values, &StateEncoder::EncodeValue)},
                 {"heldSince", Json::object()},
                 {"lastGood", Json::object()},
                 {"history", List(state.history.attempts(), &StateEncoder::EncodeAttempt)}};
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
      json["lastGood"][source] = List(layers, &StateEncoder::EncodeLayer);
    }
    for (const auto& [source, saved] : state.rollouts) {
      Json& rollout = json["rollouts"][source] = ToJson(saved.record);
      for (const auto& [digest, layers] : saved.earlier) {
        rollout["contents"][digest] = List(layers, &StateEncoder::EncodeLayer);
      }
    }
    if (state.addresses) json["addresses"] = EncodeAddresses(*state.addresses);
    if (state.moved_at > 0) json["movedAt"] = state.moved_at;
    if (state.damage_acknowledged) json["damageAcknowledged"] = true;
    if (state.pin) {
      json["pin"] = {{"generation", state.pin->generation},
                     {"since", FormatTime(state.pin->since)},
                     {"entries", EncodeLayer(state.pin->layer)["entries"]}};
    }
    json["origins"] = std::move(origins_);
    const std::string body = DumpJson(json);
    encoded_.index = R"({"version":1,"checksum":")" + Sha256(body) + R"(","state":)" + body + "}\n";
    return std::move(encoded_);
  }

 private:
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

  // What is large gets a file of its own, so that a save writes little more than what changed.
  void PutContent(const Bytes& bytes, const std::string& hash, Json& json) {
    constexpr size_t kMaxInline = 1024;
    if (bytes->size() <= kMaxInline && IsUtf8(*bytes)) {
      json["text"] = *bytes;
    } else {
      json["blob"] = hash;
      encoded_.blobs.emplace(hash, bytes);
    }
  }

  Json EncodeEntry(const Entry& entry, bool secret) {
    Json json = {{"key", EncodeName(entry.key)}, {"origin", OriginIndex(*entry.origin)}};
    secret =
        !entry.form.is_empty_mapping() && (secret || entry.secret || schema_.IsSecret(entry.key));
    if (secret) json["secret"] = true;
    if (!entry.control) json["control"] = false;
    if (entry.line > 0) json["line"] = entry.line;
    if (entry.readers_known) json["readers"] = EncodeReaders(entry.readers);
    const bool stored = !IsUnsaved(entry) && (!secret || persist_secrets_);
    PutForm(entry.form, stored, json);
    if (stored) {
      PutContent(entry.bytes, entry.hash, json);
    } else if (!entry.blank) {
      json["filled"] = true;
    }
    return json;
  }

  Json EncodeLayer(const LayerPtr& layer) {
    Json entries = Json::array();
    for (const EntryPtr& entry : layer->entries) entries.push_back(EncodeEntry(*entry, false));
    Json json = {{"entries", std::move(entries)}};
    if (layer->origin) json["origin"] = OriginIndex(*layer->origin);
    return json;
  }

  Json EncodeValue(const ValuePtr& value) {
    if (!value) return nullptr;
    const bool secret =
        !value->form.is_empty_mapping() && (value->secret || schema_.IsSecret(value->key));
    Json json = {{"key", EncodeName(value->key)}, {"type", TypeName(value->type)}};
    if (secret) json["secret"] = true;
    const bool stored = !IsUnsaved(*value) && (!secret || persist_secrets_);
    PutForm(value->form, stored, json);
    if (stored) {
      PutContent(value->bytes, value->hash, json);
      if (value->spelling) json["spelling"] = *value->spelling;
    } else {
      json["standIn"] = StandInHash(*value, hash_key_);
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
            {"objects", List(attempt->objects, &StateEncoder::OriginIndex)},
            {"changes", List(attempt->changes, &StateEncoder::EncodeChange)},
            {"held", attempt->held},
            {"output", attempt->output},
            {"errors", List(attempt->errors, &StateEncoder::EncodeError)}};
  }

  const Schema& schema_;
  bool persist_secrets_;
  std::string_view hash_key_;
  Json origins_ = Json::array();
  std::map<const Origin*, size_t> origin_indexes_;
  EncodedState encoded_;
};

}  // namespace

bool IsUnsaved(const Value& value) { return value.hash.starts_with(kStandInPrefix); }

std::string StandInHash(const Value& value, std::string_view hash_key) {
  return IsUnsaved(value) ? value.hash
                          : std::string(kStandInPrefix) + HmacSha256(hash_key, value.hash);
}

EncodedState EncodeState(const SavedState& state, const Schema& schema, bool persist_secrets,
                         std::string_view hash_key) {
  return StateEncoder(schema, persist_secrets, hash_key).Encode(state);
}

}  // namespace hotconf
