#include "agent/roles/outputs/role/record.h"

#include "agent/roles/outputs/folder/comment.h"
#include "base/core/json.h"

namespace hotconf::delivery {

NLOHMANN_JSON_SERIALIZE_ENUM(Told, {{Told::kOwed, "owed"},
                                    {Told::kSpared, "spared"},
                                    {Told::kAccepted, "accepted"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Gate, {{Gate::kCheck, "check"}, {Gate::kVerify, "verify"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Record::Missing, {{Record::Missing::kUnknown, "unknown"},
                                               {Record::Missing::kAsOffered, "asOffered"},
                                               {Record::Missing::kAbsent, "absent"}})

}  // namespace hotconf::delivery

namespace hotconf::outputs {
namespace {

using delivery::Record;
using delivery::Version;

constexpr int kRecordVersion = 2;

Json VersionJson(const std::optional<Version>& version) {
  if (!version) return nullptr;
  return {{"id", version->id},
          {"fingerprint", version->fingerprint},
          {"generation", version->generation},
          {"mark", version->mark},
          {"stamps", version->stamps ? Json(*version->stamps) : Json()},
          {"checkedBy", version->checked_by},
          {"verified", version->verified},
          {"damaged", version->damaged},
          {"watched", version->watched},
          {"filled", version->filled ? Json(*version->filled) : Json()}};
}

Json RecordJson(const Record& record) {
  Json json = {{"lost", record.lost},           {"live", VersionJson(record.live)},
               {"told", record.told},           {"exposed", record.exposed},
               {"running", record.running},     {"missing", record.missing},
               {"restarted", record.restarted}, {"fallback", VersionJson(record.fallback)},
               {"onTrial", record.on_trial},    {"rejections", Json::array()},
               {"check", record.check},         {"outOfReach", record.out_of_reach}};
  if (const auto& swap = record.swap) {
    json["swap"] = {{"to", VersionJson(swap->to)}, {"healthyBefore", swap->healthy_before}};
  }
  for (const delivery::Rejection& rejection : record.rejections) {
    json["rejections"].push_back({{"id", rejection.id},
                                  {"generation", rejection.generation},
                                  {"gate", rejection.gate},
                                  {"reason", rejection.reason},
                                  {"recheck", rejection.recheck},
                                  {"reported", rejection.reported}});
  }
  if (const auto& suspect = record.suspect) {
    json["suspect"] = {
        {"stamps", suspect->stamps}, {"reason", suspect->reason}, {"proven", suspect->proven}};
  }
  return json;
}

// These three throw Json::exception.
std::optional<Version> VersionFrom(const Json& json) {
  if (json.is_null()) return std::nullopt;
  Version version{.id = json.at("id"),
                  .fingerprint = json.at("fingerprint"),
                  .generation = json.at("generation"),
                  .mark = json.at("mark"),
                  .checked_by = json.at("checkedBy"),
                  .verified = json.at("verified"),
                  .damaged = json.at("damaged"),
                  .watched = JsonText(json, {"watched"})};
  if (!json.at("stamps").is_null()) json.at("stamps").get_to(version.stamps.emplace());
  if (const Json& filled = JsonAt(json, {"filled"}); !filled.is_null()) {
    filled.get_to(version.filled.emplace());
  }
  return version;
}

Record RecordFrom(const Json& json) {
  Record record{.lost = json.at("lost"),
                .live = VersionFrom(json.at("live")),
                .exposed = json.at("exposed"),
                .out_of_reach = JsonAt(json, {"outOfReach"}) == true,
                .missing = json.at("missing"),
                .restarted = json.at("restarted"),
                .fallback = VersionFrom(json.at("fallback")),
                .on_trial = json.at("onTrial"),
                .check = json.at("check")};
  json.at("told").get_to(record.told);
  json.at("running").get_to(record.running);
  if (const auto to = VersionFrom(JsonAt(json, {"swap", "to"}))) {
    record.swap = {*to, json.at("swap").at("healthyBefore")};
  }
  for (const Json& item : json.at("rejections")) {
    record.rejections.push_back({item.at("id"), item.at("generation"), item.at("gate"),
                                 item.at("reason"), item.at("recheck"), item.at("reported")});
  }
  if (const Json& suspect = JsonAt(json, {"suspect"}); !suspect.is_null()) {
    record.suspect = {suspect.at("stamps").get<delivery::Stamps>(), suspect.at("reason"),
                      suspect.at("proven")};
  }
  return record;
}

Record RecordFromVersion1(const Json& json) {
  Record record{.on_trial = json.at("onTrial")};
  const std::string placed = json.at("placed");
  const std::string verified = json.at("verified");
  if (!placed.empty()) {
    record.live = {
        .id = placed, .generation = json.at("placedGeneration"), .verified = placed == verified};
  }
  for (const auto& target : json.at("accepted").items()) {
    record.told[target.key()] =
        target.value().get<bool>() ? delivery::Told::kAccepted : delivery::Told::kOwed;
  }
  // It has only the keys on their way to the program, with what they were before.
  delivery::Stamps before;
  for (const auto& restart : json.at("restarts").items()) {
    const auto stamp = [&](const char* name) {
      return restart.value().at(name).get<std::string>();
    };
    record.running[restart.key()] = stamp("running");
    before[restart.key()] = stamp("before");
  }
  if (!verified.empty()) {
    record.fallback = {.id = verified,
                       .generation = json.at("verifiedGeneration"),
                       .stamps = before,
                       .verified = true};
    if (placed == verified && !before.empty()) record.live.value().stamps = before;
  }
  if (const std::string undone = json.at("undone"); !undone.empty()) {
    record.rejections.push_back({.id = undone,
                                 .gate = delivery::Gate::kVerify,
                                 .reason = json.at("undoneBecause"),
                                 .reported = true});
  }
  return record;
}

}  // namespace

Json EncodeRecords(const Records& records) {
  Json outputs = Json::object();
  for (const auto& [name, stored] : records) {
    outputs[name] = RecordJson(stored.record);
    if (!stored.key.empty()) outputs[name]["key"] = stored.key;
  }
  return {{"version", kRecordVersion}, {"outputs", outputs}};
}

Result<Records> ParseRecords(std::string_view text) {
  const Result<Json> json = folder::ParseComment(text);
  if (!json.ok()) return json.error();
  const Json& version = JsonAt(*json, {"version"});
  if (version != 1 && version != kRecordVersion) return Error{"has an unknown version"};
  try {
    Records records;
    for (const auto& output : json->at("outputs").items()) {
      const Json& record = output.value();
      records[output.key()] = {version == 1 ? RecordFromVersion1(record) : RecordFrom(record),
                               JsonText(record, {"key"})};
    }
    return records;
  } catch (const Json::exception&) {
    return Error{"is not a delivery record"};
  }
}

}  // namespace hotconf::outputs
