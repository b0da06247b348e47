#include <algorithm>
#include <stdexcept>
#include <utility>

#include "agent/engine/kinds/kinds.h"
#include "agent/engine/state/missing_forms.h"
#include "agent/engine/state/repeats.h"
#include "agent/engine/state/state_format.h"
#include "base/core/hash.h"
#include "base/core/json.h"
#include "base/core/text.h"
#include "config/fault.h"
#include "config/layer.h"
#include "config/value_type.h"

namespace hotconf {
namespace {

// The reader throws, as nlohmann-json does, and DecodeState() catches both.
std::optional<ObjectKind> KindNamed(std::string_view name) {
  const SourceKind* row = FindSourceKind(name);
  return row != nullptr ? std::optional(row->kind) : std::nullopt;
}

struct DamagedState : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename T>
T Expect(std::optional<T> value, const std::string& what) {
  if (!value) throw DamagedState("it has an invalid " + what);
  return *std::move(value);
}

WallTime TimeOf(const Json& text) { return Expect(ParseTime(text.get<std::string>()), "time"); }

std::string DecodeName(const Json& json) {
  if (!json.is_object()) return json;
  return Expect(Base64Decode(json.at("base64").get<std::string>()), "name");
}

SourceAddresses DecodeAddresses(const Json& json) {
  SourceAddresses addresses;
  for (const auto& source : json.items()) {
    addresses[source.key()] = {DecodeName(source.value().at("place")), source.value().at("hash"),
                               source.value().value("members", std::vector<std::string>())};
  }
  return addresses;
}

Attempt::Outcome OutcomeNamed(const std::string& name) {
  using enum Attempt::Outcome;
  for (const Attempt::Outcome outcome : {kApplied, kHeld, kRejected, kRefused, kUndone, kFailed}) {
    if (OutcomeName(outcome) == name) return outcome;
  }
  throw DamagedState("it has an invalid outcome");
}

Hash DecodeStandIn(const std::string& text) {
  if (!text.starts_with(kStandInPrefix)) throw DamagedState("a value has no content");
  return Expect(Hash::FromHex(text.substr(kStandInPrefix.size())), "stand-in");
}

Readers DecodeReaders(const Json& json) {
  if (json.is_number_unsigned()) return {.everyone = false, .group = json.get<gid_t>()};
  return json == "everyone" ? Readers() : kOwnerOnly;
}

Form::Kind FormKindIn(const Json& json) {
  const auto* name = std::ranges::find(Form::kKindNames, json.value("kind", "bytes"));
  if (name == Form::kKindNames.end()) throw DamagedState("it has an invalid kind of value");
  return static_cast<Form::Kind>(name - Form::kKindNames.begin());
}

Form DecodeForm(const Json& json) {
  auto dots = json.value("dots", std::vector<size_t>());
  if (!std::ranges::is_sorted(dots)) throw DamagedState("it has an invalid path");
  std::vector<Form::Spelled> spelled;
  for (const Json& scalar : JsonAt(json, {"spelled"})) {
    spelled.push_back({scalar.at("index"), FormKindIn(scalar), scalar.at("text")});
  }
  return Form(FormKindIn(json), std::move(dots), std::move(spelled));
}

// For state that does not say who could read what: the readers of other kinds vary.
bool IsAlwaysOpen(const Origin& origin) {
  return origin.object.kind == kConfigMapKind || origin.object.kind == kSecretKind;
}

template <typename Items, typename Key>
void ExpectSorted(const Items& items, Key key) {
  if (std::ranges::adjacent_find(items, std::greater_equal{}, key) != items.end()) {
    throw DamagedState("its keys are out of order");
  }
}

class StateDecoder {
 public:
  explicit StateDecoder(const BlobReader& read_blob) : read_blob_(read_blob) {}

  SavedState Decode(const Json& json) {
    origins_ = DecodeOrigins(json);
    SavedState state{.generation = json.at("generation")};
    // From the oldest values to the newest, for the sake of repeats_.
    std::deque<AttemptPtr> attempts;
    ForEachItem(json.at("history"),
                [&](const Json& attempt) { attempts.push_back(DecodeAttempt(attempt)); });
    state.history = History(attempts);
    std::vector<ValuePtr> values;
    ForEachItem(json.at("values"), [&](const Json& value) {
      values.push_back(DecodeValue(value));
      state.has_forms = value.contains("kind");
    });
    ExpectSorted(values, &Value::key);
    state.values = std::move(values);
    for (const auto& held : json.at("heldSince").items()) {
      state.held_since[held.key()] = TimeOf(held.value());
    }
    for (const Json& own : JsonAt(json, {"outputValues"})) {
      const Json& value = own.at("value");
      state.output_values.push_back({own.at("output"), DecodeName(own.at("key")),
                                     value.is_null() ? nullptr : DecodeValue(value),
                                     TimeOf(own.at("since"))});
      if (!value.is_null() && value.at("key") != own.at("key"))
        throw DamagedState("a value has another key");
    }
    state.boot_id = JsonText(json, {"bootId"});
    for (const auto& source : json.at("lastGood").items()) {
      state.last_good[source.key()] = DecodeLayers(source.value());
    }
    for (const auto& source : JsonAt(json, {"rollouts"}).items()) {
      SavedRollout& saved =
          state.rollouts[source.key()] = {rollout::RecordFromJson(source.value())};
      for (const auto& content : JsonAt(source.value(), {"contents"}).items()) {
        saved.earlier[content.key()] = DecodeLayers(content.value());
      }
    }
    if (json.contains("addresses")) state.addresses = DecodeAddresses(json.at("addresses"));
    state.moved_at = json.value("movedAt", uint64_t{0});
    state.damage_acknowledged = json.value("damageAcknowledged", false);
    if (const auto pin = json.find("pin"); pin != json.end()) {
      state.pin = Pin{pin->at("generation"), TimeOf(pin->at("since")),
                      std::make_shared<const Layer>(Layer{.entries = DecodeEntries(*pin)}),
                      pin->value("sources", SourceStamps()), pin->value("overtaken", false)};
    }
    return state;
  }

 private:
  using Origins = std::vector<std::shared_ptr<const Origin>>;

  Origins DecodeOrigins(const Json& holder) {
    Origins origins;
    for (const Json& origin : holder.at("origins")) {
      origins.push_back(
          repeats_.Share(Origin{DecodeName(origin.at("source")),
                                {Expect(KindNamed(origin.at("kind").get<std::string>()), "kind"),
                                 origin.at("namespace"), DecodeName(origin.at("name"))},
                                origin.at("uid"),
                                origin.at("version"),
                                /*quoted=*/false,
                                origin.value("issued", false)}));
    }
    return origins;
  }

  // A part stands for the items in it. Version 1 has none.
  void ForEachItem(const Json& list, const std::function<void(const Json&)>& visit) {
    for (const Json& element : list) {
      const auto reference = element.find("part");
      if (reference == element.end()) {
        visit(element);
        continue;
      }
      const Result<Json> part =
          reference->is_string() ? ParseJson(ReadBlob(*reference)) : Result<Json>(*reference);
      if (!part.ok()) throw DamagedState("a part of it is " + part.error().message);
      Origins outer = std::exchange(origins_, DecodeOrigins(*part));
      for (const Json& item : part->at("items")) visit(item);
      origins_ = std::move(outer);
    }
  }

  std::string ReadBlob(const std::string& name) const {
    const Hash hash = Expect(Hash::FromHex(name), "blob name");
    Result<std::string> bytes = read_blob_(name);
    if (!bytes.ok()) throw DamagedState(bytes.error().ToString());
    if (Hash::Of(*bytes) != hash) throw DamagedState("a blob does not match its checksum");
    return *std::move(bytes);
  }

  const std::shared_ptr<const Origin>& OriginAt(const Json& index) const {
    if (!index.is_number_unsigned() || index >= origins_.size()) {
      throw DamagedState("it has an invalid origin");
    }
    return origins_[index];
  }

  // Null for a secret that was not stored.
  Bytes Content(const Json& json) {
    if (json.contains("text")) return MakeBytes(json.at("text"));
    if (!json.contains("blob")) return nullptr;
    const std::string name = json.at("blob");
    Bytes& blob = blobs_[name];
    if (!blob) blob = MakeBytes(ReadBlob(name));
    return blob;
  }

  EntryPtr DecodeEntry(const Json& json) {
    Entry entry{.key = DecodeName(json.at("key")),
                .bytes = Content(json),
                .origin = OriginAt(json.at("origin")),
                .line = json.value("line", 0),
                .secret = json.value("secret", false),
                .control = json.value("control", true),
                .form = DecodeForm(json),
                .revision = json.value("revision", uint64_t{0})};
    if (!entry.bytes && !entry.secret) throw DamagedState("an entry has no content");
    if (entry.bytes) entry.hash = Hash::Of(*entry.bytes);
    entry.blank = entry.bytes ? IsBlank(*entry.bytes) : !json.value("filled", false);
    if (json.contains("readers")) {
      entry.readers = DecodeReaders(json.at("readers"));
    } else if (!IsAlwaysOpen(*entry.origin)) {
      entry.readers = kOwnerOnly;
      entry.readers_known = false;
    }
    return repeats_.Share(std::move(entry));
  }

  std::vector<EntryPtr> DecodeEntries(const Json& holder) {
    std::vector<EntryPtr> entries;
    ForEachItem(holder.at("entries"),
                [&](const Json& entry) { entries.push_back(DecodeEntry(entry)); });
    return entries;
  }

  std::vector<LayerPtr> DecodeLayers(const Json& list) {
    std::vector<LayerPtr> layers;
    ForEachItem(list, [&](const Json& layer) {
      layers.push_back(
          std::make_shared<const Layer>(Layer{OriginAt(layer.at("origin")), DecodeEntries(layer)}));
    });
    return layers;
  }

  ValuePtr DecodeValue(const Json& json) {
    Value value{.key = DecodeName(json.at("key")),
                .type = Expect(TypeNamed(json.at("type").get<std::string>()), "type"),
                .secret = json.value("secret", false),
                .bytes = Content(json),
                .form = DecodeForm(json)};
    for (const Json& saved : json.at("entries")) {
      const EntryPtr entry = DecodeEntry(saved);
      if (!value.entry) {
        value.entry = entry;
        continue;
      }
      value.overridden.push_back(entry);
      if (saved.contains("patched")) value.patched.push_back(entry);
    }
    if (json.contains("spelling")) value.spelling = MakeBytes(json.at("spelling"));
    value.unsaved = !value.bytes;
    value.hash = value.bytes ? Hash::Of(*value.bytes) : DecodeStandIn(json.at("standIn"));
    if (value.unsaved) {
      if (!value.secret) throw DamagedState("a value has no content");
      value.bytes = MakeBytes("");
    } else if (!IsDocument(value.type)) {
      Result<TypedText> typed = ParseAs(value.type, value.bytes);
      if (!typed.ok()) throw DamagedState("a value is not of its type");
      value.parsed = std::move(typed->parsed);
    }
    if (!value.form.is_parsed()) RecoverForm(value);
    return repeats_.Share(std::move(value));
  }

  // Only one that may quote what not everyone may read gets its origin back.
  Error DecodeError(const Json& json) const {
    Error error = ErrorFromJson(json);
    std::shared_ptr<const Origin> quoted;
    if (const auto index = json.find("quotes"); index != json.end()) {
      if (!index->is_null()) quoted = OriginAt(*index);
    } else if (!error.key.empty()) {
      const auto named = std::ranges::find(
          origins_, error.source, [](const auto& origin) { return origin->object.ToString(); });
      if (named != origins_.end() && !IsAlwaysOpen(**named)) quoted = *named;
    }
    if (quoted) error.origin = AsQuoted(*quoted);
    return error;
  }

  AttemptPtr DecodeAttempt(const Json& json) {
    Attempt attempt{.time = TimeOf(json.at("time")),
                    .trigger = json.at("trigger"),
                    .outcome = OutcomeNamed(json.at("outcome")),
                    .generation = json.at("generation"),
                    .skipped = json.value("skipped", uint64_t{0}),
                    .digest = json.at("digest"),
                    .held = json.at("held"),
                    .output = JsonText(json, {"output"})};
    for (const Json& index : json.at("objects")) attempt.objects.push_back(*OriginAt(index));
    const auto side = [this](const Json& value) {
      return value.is_null() ? nullptr : DecodeValue(value);
    };
    ForEachItem(json.at("changes"), [&](const Json& change) {
      attempt.changes.push_back(
          {DecodeName(change.at("key")), side(change.at("before")), side(change.at("after"))});
    });
    attempt.changes.shrink_to_fit();
    ExpectSorted(attempt.changes, &Change::key);
    for (const Json& error : json.at("errors")) attempt.errors.push_back(DecodeError(error));
    return std::make_shared<const Attempt>(std::move(attempt));
  }

  const BlobReader& read_blob_;
  Repeats repeats_;
  Origins origins_;  // Of the part that is being read.
  std::map<std::string, Bytes> blobs_;
};

}  // namespace

Result<SavedState> DecodeState(std::string_view index, const BlobReader& read_blob) {
  const Result<Json> file = ParseJson(index);
  if (!file.ok()) return Error{"it is " + file.error().message};
  if (const Json& version = JsonAt(*file, {"version"}); version != 1 && version != 2) {
    return Error{"it is not of format version 1 or 2; a later release may have written it"};
  }
  const Json& state = JsonAt(*file, {"state"});
  if (JsonText(*file, {"checksum"}) != Sha256(DumpJson(state))) {
    return Error{"it does not match its checksum"};
  }
  try {
    return StateDecoder(read_blob).Decode(state);
  } catch (const DamagedState& damage) {
    return Error{damage.what()};
  } catch (const Json::exception&) {
    return Error{"a member is missing or of the wrong type"};
  }
}

}  // namespace hotconf
