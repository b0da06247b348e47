#include "agent/engine/rollout/record.h"

#include "base/core/json.h"

namespace hotconf::rollout {

NLOHMANN_JSON_SERIALIZE_ENUM(Failure::Stage, {{Failure::Stage::kSuspect, "suspect"},
                                              {Failure::Stage::kToBeRetried, "toBeRetried"},
                                              {Failure::Stage::kHaltOwed, "haltOwed"}})

namespace {

Json TimeJson(const std::optional<WallTime>& time) {
  return time ? Json(FormatTime(*time)) : Json();
}

std::optional<WallTime> TimeAt(const Json& json, std::string_view name) {
  return ParseTime(JsonText(json, {name}));
}

Json TakenJson(const Taken& taken) {
  return {{"digest", taken.digest},
          {"seen", TimeJson(taken.seen)},
          {"replaced", TimeJson(taken.replaced)},
          {"outputs", taken.outputs ? Json(*taken.outputs) : Json()},
          {"proves", taken.proves},
          {"atStart", taken.at_start},
          {"afterSound", taken.after_sound},
          {"amidTrouble", taken.amid_trouble},
          {"settled", taken.settled},
          {"passed", taken.passed},
          {"finished", taken.finished}};
}

Taken TakenFrom(const Json& json) {
  Taken taken{.digest = json.at("digest"),
              .seen = TimeAt(json, "seen").value_or(WallTime()),
              .replaced = TimeAt(json, "replaced"),
              .proves = json.at("proves"),
              .at_start = json.at("atStart"),
              .after_sound = json.at("afterSound"),
              .amid_trouble = json.at("amidTrouble"),
              .settled = json.at("settled"),
              .passed = json.at("passed"),
              .finished = json.at("finished")};
  if (!json.at("outputs").is_null()) json.at("outputs").get_to(taken.outputs.emplace());
  return taken;
}

// It has the digest of the content to go back to, but not that content.
Record RecordFromVersion1(const Json& json) {
  const std::string taken = json.at("taken");
  const std::string waiting = json.at("waiting");
  const std::string last_good = json.at("lastGood");
  const WallTime seen = TimeAt(json, "takenSeen").value_or(WallTime());
  Record record{
      .taken = {.digest = taken, .seen = seen, .proves = taken, .finished = seen == WallTime()},
      .newest = {taken, seen}};
  if (!waiting.empty()) {
    record.newest = {waiting, TimeAt(json, "waitingSeen").value_or(WallTime()), taken};
    record.taken.replaced = record.newest.seen;
  }
  if (!last_good.empty()) record.earlier = {{.digest = last_good, .finished = true}};
  if (const std::string failure = json.at("failure");
      !failure.empty() && !json.at("failureRecorded").get<bool>()) {
    record.failure = {
        .stage = Failure::Stage::kHaltOwed, .digest = taken, .reason = failure, .time = seen};
  }
  return record;
}

}  // namespace

Json ToJson(const Record& record) {
  const Newest& newest = record.newest;
  Json json = {{"version", 2},
               {"taken", TakenJson(record.taken)},
               {"earlier", Json::array()},
               {"newest",
                {{"digest", newest.digest},
                 {"seen", TimeJson(newest.seen)},
                 {"before", newest.before},
                 {"behind", TimeJson(newest.behind)},
                 {"twins", newest.twins}}},
               {"retrying", record.retrying},
               {"lease", ToJson(record.lease)}};
  for (const Taken& earlier : record.earlier) json["earlier"].push_back(TakenJson(earlier));
  if (const std::optional<Failure>& failure = record.failure) {
    json["failure"] = {{"stage", failure->stage},         {"digest", failure->digest},
                       {"reason", failure->reason},       {"output", failure->output},
                       {"time", TimeJson(failure->time)}, {"joint", failure->joint},
                       {"muddled", failure->muddled}};
  }
  return json;
}

Record RecordFromJson(const Json& json) {
  if (!json.contains("version")) return RecordFromVersion1(json);
  const Json& newest = json.at("newest");
  Record record{.taken = TakenFrom(json.at("taken")),
                .newest = {newest.at("digest"), TimeAt(newest, "seen").value_or(WallTime()),
                           newest.at("before"), TimeAt(newest, "behind"), newest.at("twins")},
                .retrying = json.at("retrying"),
                .lease = LeaseStateFromJson(json.at("lease"))};
  for (const Json& earlier : json.at("earlier")) record.earlier.push_back(TakenFrom(earlier));
  if (const Json& failure = JsonAt(json, {"failure"}); !failure.is_null()) {
    record.failure = {failure.at("stage"),
                      failure.at("digest"),
                      failure.at("reason"),
                      failure.at("output"),
                      TimeAt(failure, "time").value_or(WallTime()),
                      failure.at("joint"),
                      failure.at("muddled")};
  }
  return record;
}

}  // namespace hotconf::rollout
