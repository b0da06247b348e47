#include "agent/roles/static_pods/role/ledger.h"

#include "base/core/json.h"

namespace hotconf::staticpods {
namespace {

constexpr int kLedgerVersion = 1;

Json EncodeManifest(const Manifest& text) { return text ? Json(*text) : Json(); }

Manifest DecodeManifest(const Json& json) {
  return json.is_null() ? Manifest() : json.get<std::string>();
}

Ledger DecodeLedger(const Json& json) {
  Ledger ledger{.base = DecodeManifest(json.at("base")),
                .written = DecodeManifest(json.at("written")),
                .removals = json.at("removals").get<manifests::Removals>(),
                .inconclusive = JsonText(json, {"inconclusive"})};
  if (const Json& trial = JsonAt(json, {"trial"}); !trial.is_null()) {
    ledger.trial = {.restoring = trial.at("restoring").get<bool>(),
                    .began_ill = JsonAt(trial, {"beganIll"}) == true,
                    .digest = trial.at("digest").get<std::string>(),
                    .previous = DecodeManifest(trial.at("previous")),
                    .replaced = DecodeManifest(trial.at("replaced")),
                    .listeners = trial.at("listeners").get<Listeners>()};
  }
  if (json.contains("failure")) ledger.failure = halt::HaltFromJson(json["failure"]);
  return ledger;
}

}  // namespace

std::string Ledger::Encode() const {
  Json json = {{"version", kLedgerVersion},
               {"base", EncodeManifest(base)},
               {"written", EncodeManifest(written)},
               {"removals", removals}};
  if (trial) {
    json["trial"] = {{"restoring", trial->restoring},
                     {"digest", trial->digest},
                     {"previous", EncodeManifest(trial->previous)},
                     {"replaced", EncodeManifest(trial->replaced)},
                     {"listeners", trial->listeners}};
    if (trial->began_ill) json["trial"]["beganIll"] = true;
  }
  if (!inconclusive.empty()) json["inconclusive"] = inconclusive;
  if (failure) json["failure"] = halt::ToJson(*failure);
  return DumpJson(json, 1) + "\n";
}

Result<Ledger> Ledger::Decode(std::string_view text) {
  const Error unreadable{
      "is damaged, or from a later hotconf; put the base manifest back and remove this file"};
  const Result<Json> json = ParseJson(text);
  if (!json.ok() || JsonAt(*json, {"version"}) != kLedgerVersion) return unreadable;
  try {
    return DecodeLedger(*json);
  } catch (const Json::exception&) {
    return unreadable;
  }
}

}  // namespace hotconf::staticpods
