#include <algorithm>
#include <stdexcept>

#include "agent/engine/kinds/kinds.h"
#include "agent/engine/state/saved_state.h"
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
    addresses[source.key()] = {DecodeName(source.value().at("place")), source.value().at("hash")};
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

// For state that has no forms. A value's entry still shows how it was spelt.
void RecoverForm(Value& value) {
  value.form = FormInForce(value, {}, value.type != ValueType::kText);
  if (IsDocument(value.type) || !value.entry || IsUnsaved(*value.entry)) return;
  const Result<TypedText> typed = ParseAs(value.type, value.entry->bytes);
  if (typed.ok() && *typed->canonical == value.text()) value.spelling = typed->spelling;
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
    for (const Json& origin : json.at("origins")) {
      origins_.push_back(std::make_shared<const Origin>(
          Origin{DecodeName(origin.at("source")),
                 {Expect(KindNamed(origin.at("kind").get<std::string>()), "kind"),
                  origin.at("namespace"), DecodeName(origin.at("name"))},
                 origin.at("uid"),
                 origin.at("version"),
                 /*quoted=*/false,
                 origin.value("issued", false)}));
    }
    SavedState state{.generation = json.at("generation")};
    for (const Json& value : json.at("values")) {
      state.values.push_back(DecodeValue(value));
      state.has_forms = value.contains("kind");
    }
    ExpectSorted(state.values, &Value::key);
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
                      std::make_shared<const Layer>(Layer{.entries = DecodeEntries(*pin)})};
    }
    std::deque<AttemptPtr> attempts;
    for (const Json& attempt : json.at("history")) attempts.push_back(DecodeAttempt(attempt));
    state.history = History(attempts);
    return state;
  }

 private:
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
    if (name.size() != 64 || name.find_first_not_of("0123456789abcdef") != std::string::npos) {
      throw DamagedState("it has an invalid blob name");
    }
    Bytes& blob = blobs_[name];
    if (blob) return blob;
    Result<std::string> bytes = read_blob_(name);
    if (!bytes.ok()) throw DamagedState(bytes.error().ToString());
    if (Sha256(*bytes) != name) throw DamagedState("a blob does not match its checksum");
    return blob = MakeBytes(*std::move(bytes));
  }

  std::vector<EntryPtr> DecodeEntries(const Json& holder) {
    std::vector<EntryPtr> entries;
    for (const Json& json : holder.at("entries")) {
      Entry entry{.key = DecodeName(json.at("key")),
                  .bytes = Content(json),
                  .origin = OriginAt(json.at("origin")),
                  .line = json.value("line", 0),
                  .secret = json.value("secret", false),
                  .control = json.value("control", true),
                  .form = DecodeForm(json)};
      if (!entry.bytes && !entry.secret) throw DamagedState("an entry has no content");
      if (entry.bytes) entry.hash = Sha256(*entry.bytes);
      entry.blank = entry.bytes ? IsBlank(*entry.bytes) : !json.value("filled", false);
      if (json.contains("readers")) {
        entry.readers = DecodeReaders(json.at("readers"));
      } else if (!IsAlwaysOpen(*entry.origin)) {
        entry.readers = kOwnerOnly;
        entry.readers_known = false;
      }
      entries.push_back(std::make_shared<const Entry>(std::move(entry)));
    }
    return entries;
  }

  std::vector<LayerPtr> DecodeLayers(const Json& list) {
    std::vector<LayerPtr> layers;
    for (const Json& layer : list) {
      layers.push_back(
          std::make_shared<const Layer>(Layer{OriginAt(layer.at("origin")), DecodeEntries(layer)}));
    }
    return layers;
  }

  ValuePtr DecodeValue(const Json& json) {
    Value value{.key = DecodeName(json.at("key")),
                .type = Expect(TypeNamed(json.at("type").get<std::string>()), "type"),
                .bytes = Content(json),
                .secret = json.value("secret", false),
                .overridden = DecodeEntries(json),
                .form = DecodeForm(json)};
    for (size_t i = 1; i < value.overridden.size(); ++i) {
      if (json.at("entries").at(i).contains("patched"))
        value.patched.push_back(value.overridden[i]);
    }
    if (json.contains("spelling")) value.spelling = MakeBytes(json.at("spelling"));
    if (!value.overridden.empty()) {
      value.entry = value.overridden.front();
      value.overridden.erase(value.overridden.begin());
    }
    value.hash = value.bytes ? Sha256(*value.bytes) : json.at("standIn").get<std::string>();
    if (!value.bytes) {
      value.bytes = MakeBytes("");
      if (!value.secret || !IsUnsaved(value)) throw DamagedState("a value has no content");
    } else if (!IsDocument(value.type)) {
      Result<TypedText> typed = ParseAs(value.type, value.bytes);
      if (!typed.ok()) throw DamagedState("a value is not of its type");
      value.parsed = std::move(typed->parsed);
    }
    if (!value.form.is_parsed()) RecoverForm(value);
    return std::make_shared<const Value>(std::move(value));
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
    for (const Json& change : json.at("changes")) {
      attempt.changes.push_back(
          {DecodeName(change.at("key")), side(change.at("before")), side(change.at("after"))});
    }
    ExpectSorted(attempt.changes, &Change::key);
    for (const Json& error : json.at("errors")) attempt.errors.push_back(DecodeError(error));
    return std::make_shared<const Attempt>(std::move(attempt));
  }

  const BlobReader& read_blob_;
  std::vector<std::shared_ptr<const Origin>> origins_;
  std::map<std::string, Bytes> blobs_;
};

}  // namespace

Result<SavedState> DecodeState(std::string_view index, const BlobReader& read_blob) {
  const Result<Json> file = ParseJson(index);
  if (!file.ok()) return Error{"it is " + file.error().message};
  if (JsonAt(*file, {"version"}) != 1) {
    return Error{"it is not of format version 1; a later release may have written it"};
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
