#include "agent/roles/outputs/role/record.h"

#include <chrono>
#include <limits>
#include <utility>

#include "base/core/files.h"
#include "base/core/json.h"

namespace hotconf::outputs {
namespace {

constexpr int kRecordVersion = 1;

Json RecordJson(const Record& record) {
  Json restarts = Json::object();
  for (const auto& [key, restart] : record.restarts) {
    restarts[key] = {{"before", restart.before}, {"running", restart.running}};
  }
  return {{"placed", record.placed},
          {"placedGeneration", record.placed_generation},
          {"accepted", record.accepted},
          {"restarts", restarts},
          {"verified", record.verified},
          {"verifiedGeneration", record.verified_generation},
          {"onTrial", record.on_trial},
          {"undone", record.undone},
          {"undoneBecause", record.undone_because}};
}

// Throws Json::exception.
Record RecordFrom(const Json& json) {
  Record record;
  json.at("placed").get_to(record.placed);
  json.at("placedGeneration").get_to(record.placed_generation);
  json.at("accepted").get_to(record.accepted);
  for (const auto& restart : json.at("restarts").items()) {
    restart.value().at("before").get_to(record.restarts[restart.key()].before);
    restart.value().at("running").get_to(record.restarts[restart.key()].running);
  }
  json.at("verified").get_to(record.verified);
  json.at("verifiedGeneration").get_to(record.verified_generation);
  json.at("onTrial").get_to(record.on_trial);
  json.at("undone").get_to(record.undone);
  json.at("undoneBecause").get_to(record.undone_because);
  return record;
}

Result<void> WriteRecords(const std::filesystem::path& file, const Records& records) {
  const Result<void> made = MakeFolder(file.parent_path(), 0700);
  return made.ok() ? ReplaceFile(file, SerializeRecords(records), 0600) : made;
}

}  // namespace

std::string SerializeRecords(const Records& records) {
  Json outputs = Json::object();
  for (const auto& [name, record] : records) outputs[name] = RecordJson(record);
  return DumpJson({{"version", kRecordVersion}, {"outputs", outputs}}, 2) + "\n";
}

Result<Records> ParseRecords(std::string_view text) {
  const Result<Json> json = ParseJson(text);
  if (!json.ok()) return json.error();
  if (JsonAt(*json, {"version"}) != kRecordVersion) return Error{"has an unknown version"};
  try {
    Records records;
    for (const auto& output : json->at("outputs").items()) {
      records[output.key()] = RecordFrom(output.value());
    }
    return records;
  } catch (const Json::exception&) {
    return Error{"is not a delivery record"};
  }
}

RecordKeeper::RecordKeeper(Loop& loop, std::filesystem::path file, std::function<void()> changed)
    : file_(std::move(file)),
      changed_(std::move(changed)),
      writer_(loop, Backoff(std::chrono::milliseconds(100), std::chrono::seconds(5)),
              [this](const Result<void>& outcome) { OnOutcome(outcome); }) {
  if (file_.empty()) return;
  const Result<std::string> text = ReadFile(file_, std::numeric_limits<size_t>::max());
  Result<Records> read = text.ok() ? ParseRecords(*text) : text.error();
  if (read.ok()) {
    sent_ = records_ = *std::move(read);
  } else if (read.error().code != ErrorCode::kNotFound) {
    fault_ = read.error().In(file_.native());
  }
}

void RecordKeeper::Save(std::function<void()> then) {
  if (!file_.empty() && sent_ != records_) {
    sent_ = records_;
    writer_.Write([file = file_, records = records_] { return WriteRecords(file, records); });
  }
  if (then) writer_.AfterWriting([go = std::move(then)](const Result<void>&) { go(); });
}

void RecordKeeper::OnOutcome(const Result<void>& outcome) {
  const auto fault = outcome.ok() ? std::nullopt : std::optional(outcome.error());
  if (std::exchange(fault_, fault) != fault) changed_();
}

}  // namespace hotconf::outputs
