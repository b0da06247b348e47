#include "agent/roles/reloader/decision/record.h"

#include <algorithm>
#include <array>

#include "base/core/json.h"

namespace hotconf::reloader {
namespace {

constexpr std::array<std::string_view, 4> kStateNames = {"content", "never", "deleted", "unknown"};

Json BaselinesToJson(const Baselines& baselines) {
  Json json = Json::object();
  for (const auto& [source, baseline] : baselines) {
    json[std::string(ResourceOf(source.kind))][source.name] =
        Json::array({kStateNames.at(static_cast<size_t>(baseline.state)), baseline.whole,
                     baseline.used, baseline.followed});
  }
  return json;
}

Json RecordToJson(const Record& record) {
  Json json = BaselinesToJson(record.baselines);
  json.update({{"uid", record.uid},
               {"shape", record.shape},
               {"generation", record.generation},
               {"replicas", record.replicas}});
  for (const auto& [shape, baselines] : record.old_pods) {
    json["oldPods"][shape] = BaselinesToJson(baselines);
  }
  if (record.paused_at) json["pausedAt"] = FormatTime(*record.paused_at, 9);
  if (const std::optional<PausedPods>& pods = record.paused_pods) {
    json["pausedPods"] = BaselinesToJson(pods->baselines);
    json["pausedPods"].update({{"shape", pods->shape}, {"markers", pods->markers}});
  }
  if (record.runs > 0) json["runs"] = record.runs;
  if (!record.successor.empty()) json["successor"] = record.successor;
  return json;
}

Baselines BaselinesFromJson(kube::JsonView json) {
  Baselines baselines;
  for (const SourceKind kind : kSourceKinds) {
    for (const auto& [name, baseline] : json[ResourceOf(kind)].Members()) {
      const std::vector<kube::JsonView> fields = baseline.Items();
      if (fields.size() < 4) continue;
      const auto* state = std::ranges::find(kStateNames, fields[0].Text());
      if (state == kStateNames.end()) continue;
      baselines[{kind, std::string(name)}] = {
          static_cast<Baseline::State>(state - kStateNames.begin()), std::string(fields[1].Text()),
          std::string(fields[2].Text()), fields[3].Bool()};
    }
  }
  return baselines;
}

Record RecordFromJson(kube::JsonView json) {
  Record record{.uid = std::string(json["uid"].Text()),
                .shape = std::string(json["shape"].Text()),
                .generation = json["generation"].Int(),
                .replicas = json["replicas"].Int(),
                .baselines = BaselinesFromJson(json),
                .paused_at = ParseTime(json["pausedAt"].Text()),
                .runs = json["runs"].Int(),
                .successor = std::string(json["successor"].Text())};
  for (const auto& [shape, baselines] : json["oldPods"].Members()) {
    record.old_pods.emplace(shape, BaselinesFromJson(baselines));
  }
  if (const kube::JsonView pods = json["pausedPods"]; pods.present()) {
    record.paused_pods = {std::string(pods["shape"].Text()), BaselinesFromJson(pods)};
    for (const auto& [path, value] : pods["markers"].Members()) {
      record.paused_pods->markers.emplace(path, value.Text());
    }
  }
  return record;
}

}  // namespace

std::string EncodeRecords(const Records& records) {
  Json workloads = Json::object();
  for (const auto& [key, record] : records) workloads[key.ToString()] = RecordToJson(record);
  return DumpJson({{"version", 1}, {"workloads", std::move(workloads)}});
}

Result<Records> DecodeRecords(std::string_view text) {
  kube::JsonParser parser;
  const Result<kube::JsonView> root = parser.Parse(text);
  if (!root.ok()) return root.error();
  if ((*root)["version"].Int() != 1) return Error{"not of version 1"};
  Records records;
  for (const auto& [name, json] : (*root)["workloads"].Members()) {
    if (auto key = WorkloadKey::Parse(name)) records[*std::move(key)] = RecordFromJson(json);
  }
  return records;
}

}  // namespace hotconf::reloader
