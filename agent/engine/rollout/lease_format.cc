// How a LeaseState is stored. docs/fleets.md describes the annotations.
#include <cstdint>
#include <utility>

#include "agent/engine/rollout/lease_state.h"
#include "base/core/json.h"

namespace hotconf::rollout {
namespace {

constexpr const char* kRollouts = "hotconf/rollouts";
constexpr const char* kPromotions = "hotconf/promotions";

WallTime TimeIn(const Json& text) {
  return ParseTime(text.get<std::string>()).value_or(WallTime());
}

// All but what has an annotation of its own.
Json ProgressJson(const LeaseState& state) {
  Json json = Json::object();
  if (!state.joint.empty()) json["joint"] = state.joint;
  for (const Trial& trial : state.trials) {
    Json passes = Json::array();
    for (const Pass& pass : trial.passes)
      passes.push_back({{"node", pass.node}, {"wave", pass.wave}});
    json["trials"].push_back({{"digest", trial.digest},
                              {"since", FormatTime(trial.since)},
                              {"begunBy", trial.begun_by},
                              {"passes", passes},
                              {"doubtedBy", trial.doubted_by}});
  }
  for (const GoodContent& good : state.good) {
    json["good"].push_back({{"digest", good.digest},
                            {"since", FormatTime(good.since)},
                            {"passed", good.passed},
                            {"revision", good.revision},
                            {"keeper", good.keeper}});
  }
  for (const Pause& pause : state.pauses) {
    json["pauses"].push_back({{"from", FormatTime(pause.from)},
                              {"to", pause.to ? Json(FormatTime(*pause.to)) : Json()}});
  }
  if (state.undo) json["undo"] = {{"from", state.undo->from}, {"to", state.undo->to}};
  return json;
}

LeaseState ProgressFrom(const Json& json) {
  LeaseState state;
  for (const Json& digest : JsonAt(json, {"joint"})) state.joint.push_back(digest);
  for (const Json& item : JsonAt(json, {"trials"})) {
    Trial& trial = state.trials.emplace_back(Trial{.digest = item.at("digest"),
                                                   .since = TimeIn(item.at("since")),
                                                   .begun_by = item.at("begunBy"),
                                                   .doubted_by = item.at("doubtedBy")});
    for (const Json& pass : item.at("passes"))
      trial.passes.push_back({pass.at("node"), pass.at("wave")});
  }
  for (const Json& good : JsonAt(json, {"good"})) {
    state.good.push_back({good.at("digest"), TimeIn(good.at("since")), good.at("passed"),
                          good.at("revision"), good.at("keeper")});
  }
  for (const Json& pause : JsonAt(json, {"pauses"})) {
    state.pauses.push_back({TimeIn(pause.at("from"))});
    if (!pause.at("to").is_null()) state.pauses.back().to = TimeIn(pause.at("to"));
  }
  if (const Json& undo = JsonAt(json, {"undo"}); !undo.is_null()) {
    state.undo = {undo.at("from"), undo.at("to")};
  }
  return state;
}

using Progress = std::map<SourceKey, LeaseState>;

Result<Progress> ReadProgress(const kube::Lease& lease) {
  const auto annotation = lease.annotations.find(kRollouts);
  if (annotation == lease.annotations.end()) return Progress();
  const Error damaged{std::string("the Lease's annotation ") + kRollouts +
                      " is damaged, or from a later hotconf; remove it, or upgrade"};
  const Result<Json> record = ParseJson(annotation->second);
  if (!record.ok() || JsonAt(*record, {"version"}) != 1) return damaged;
  try {
    Progress progress;
    for (const Json& item : record->at("sources")) {
      progress[{item.at("source"), item.at("place")}] = ProgressFrom(item);
    }
    return progress;
  } catch (const Json::exception&) {
    return damaged;
  }
}

void WriteProgress(kube::Lease& lease, const SourceKey& source, const LeaseState& state) {
  Result<Progress> progress = ReadProgress(lease);
  if (!progress.ok() || ProgressJson((*progress)[source]) == ProgressJson(state)) return;
  (*progress)[source] = state;
  Json list = Json::array();
  for (const auto& [key, one] : *progress) {
    Json& item = list.emplace_back(ProgressJson(one));
    item["source"] = key.name;
    item["place"] = key.place;
  }
  lease.annotations[kRollouts] = DumpJson({{"version", 1}, {"sources", list}});
}

void WritePromotion(kube::Lease& lease, const std::string& source, const std::string& digest) {
  std::map<std::string, std::string> promotions = ReadPromotions(lease);
  if (std::exchange(promotions[source], digest) == digest) return;
  if (digest.empty()) promotions.erase(source);
  lease.annotations[kPromotions] = DumpJson({{"version", 1}, {"sources", promotions}});
}

}  // namespace

Result<LeaseState> ReadLeaseState(const kube::Lease& lease, const SourceKey& source) {
  Result<halt::Halts> halts = halt::ReadHalts(lease);
  if (!halts.ok()) return halts.error();
  Result<Progress> progress = ReadProgress(lease);
  if (!progress.ok()) return progress.error();
  LeaseState state = std::move((*progress)[source]);
  state.uid = lease.uid;
  state.halts = *std::move(halts);
  std::erase_if(state.halts, [&](const halt::Halt& halt) { return halt.subject != source.name; });
  state.promoted = ReadPromotions(lease)[source.name];
  return state;
}

void WriteLeaseState(kube::Lease& lease, const SourceKey& source, const LeaseState& state,
                     size_t halts_kept) {
  halt::RemoveHalts(lease, [&](const halt::Halt& halt) {
    return halt.subject == source.name && state.HaltOf(halt.digest) == nullptr;
  });
  for (const halt::Halt& halt : state.halts) halt::AddHalt(lease, halt, SIZE_MAX);
  halt::KeepNewestHalts(lease, halts_kept);
  WritePromotion(lease, source.name, state.promoted);
  WriteProgress(lease, source, state);
}

std::vector<SourceKey> SourcesIn(const kube::Lease& lease) {
  std::vector<SourceKey> sources;
  if (const Result<Progress> progress = ReadProgress(lease); progress.ok()) {
    for (const auto& [key, state] : *progress) sources.push_back(key);
  }
  return sources;
}

std::map<std::string, std::string> ReadPromotions(const kube::Lease& lease) {
  std::map<std::string, std::string> promotions;
  const auto annotation = lease.annotations.find(kPromotions);
  if (annotation == lease.annotations.end()) return promotions;
  const Result<Json> record = ParseJson(annotation->second);
  if (!record.ok() || JsonAt(*record, {"version"}) != 1) return promotions;
  for (const auto& source : JsonAt(*record, {"sources"}).items()) {
    if (source.value().is_string()) promotions[source.key()] = source.value();
  }
  return promotions;
}

void RemoveDamagedRecords(kube::Lease& lease) {
  if (!halt::ReadHalts(lease).ok()) halt::ClearHalts(lease);
  if (!ReadProgress(lease).ok()) lease.annotations.erase(kRollouts);
}

Json ToJson(const LeaseState& state) {
  Json json = ProgressJson(state);
  json["uid"] = state.uid;
  json["promoted"] = state.promoted;
  for (const halt::Halt& halt : state.halts) json["halts"].push_back(halt::ToJson(halt));
  return json;
}

LeaseState LeaseStateFromJson(const Json& json) {
  LeaseState state = ProgressFrom(json);
  state.uid = JsonText(json, {"uid"});
  state.promoted = JsonText(json, {"promoted"});
  for (const Json& halt : JsonAt(json, {"halts"})) state.halts.push_back(halt::HaltFromJson(halt));
  return state;
}

}  // namespace hotconf::rollout
