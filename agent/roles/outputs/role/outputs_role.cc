#include "agent/roles/outputs/role/outputs_role.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "agent/roles/outputs/role/report.h"
#include "base/core/json.h"

namespace hotconf::outputs {

OutputsRole::OutputsRole(Host host, const Plan& plan, LoadedRecords loaded)
    : host_(std::move(host)), stop_deadline_(host_.loop) {
  shared_.records = std::move(loaded.records);
  if (!host_.state_dir.empty()) {
    shared_.file.emplace(host_.loop, RecordPath(host_), RecordFile::Place::kStateDir,
                         host_.changed);
  }
  if (loaded.damage) {
    host_.log.Get("outputs").Warn("starting without the delivery record",
                                  {{"error", loaded.damage->ToString()}});
    for (const SettingsPtr& output : plan.outputs())
      shared_.records[output->name].record.lost = true;
  }
  Reconfigure(plan);
}

std::filesystem::path OutputsRole::RecordPath(const Host& host) {
  return host.state_dir / "outputs/delivery.json";
}

void OutputsRole::OnSnapshot(const SnapshotPtr& snapshot) {
  for (const auto& output : outputs_) output->OnSnapshot(snapshot);
}

void OutputsRole::OnSources(const SourceFacts& facts) {
  sources_ = facts;
  for (const auto& output : outputs_) output->OnSources(facts);
}

void OutputsRole::Reconfigure(const RolePlan& plan) {
  const std::vector<SettingsPtr>& wanted = static_cast<const Plan&>(plan).outputs();
  std::vector<std::unique_ptr<Output>> earlier = std::exchange(outputs_, {});
  std::vector<std::unique_ptr<Output>> next(wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    const auto same = std::ranges::find_if(earlier, [&](const auto& output) {
      return output && output->settings().RunsAs(*wanted[i]);
    });
    if (same != earlier.end()) next[i] = std::move(*same);
  }
  std::map<std::filesystem::path, std::string> leaving;
  for (const auto& output : earlier) {
    if (output && output->settings().folder &&
        std::ranges::count(wanted, output->settings().name, &Settings::name) == 0) {
      leaving[output->settings().directory()] = output->settings().name;
    }
  }
  earlier.clear();  // The rest let go of their folders and leave their records first.
  for (const SettingsPtr& output : wanted) {  // One that is renamed keeps its record.
    const auto old_name = leaving.find(output->directory());
    if (old_name == leaving.end() || !shared_.records.contains(old_name->second)) continue;
    shared_.records.try_emplace(output->name, shared_.records.at(old_name->second));
  }
  std::erase_if(shared_.records, [&](const auto& record) {
    return std::ranges::count(wanted, record.first, &Settings::name) == 0;
  });
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!next[i])
      next[i] = std::make_unique<Output>(host_, wanted[i], shared_, [this] { OnOutputChanged(); });
  }
  outputs_ = std::move(next);
  OnSources(sources_);
}

void OutputsRole::Retry() {
  for (const auto& output : outputs_) output->Retry();
}

RoleHealth OutputsRole::health() const {
  RoleHealth health;
  for (const auto& output : outputs_) {
    OutputStatus status = output->status();
    const std::string name = "output " + status.name;
    if (!ready_ && !status.has_files) health.waiting_for.push_back("the files of " + name);
    // `run --once` ends at the first problem, so it is told of one only with its outcome.
    if (host_.once && status.placing) continue;
    for (std::string& error : status.errors) {
      health.problems.push_back({std::move(error), ErrorCode::kUnavailable, name});
    }
    std::ranges::move(output->OtherProblems(), std::back_inserter(health.problems));
  }
  if (shared_.file && shared_.file->fault()) health.problems.push_back(*shared_.file->fault());
  return health;
}

std::vector<OutputStatus> OutputsRole::outputs() const {
  std::vector<OutputStatus> statuses;
  for (const auto& output : outputs_) statuses.push_back(output->status());
  return statuses;
}

std::vector<std::string> OutputsRole::OutputsLacking(const std::string& key) const {
  std::vector<std::string> names;
  for (const auto& output : outputs_) {
    if (output->Lacks(key)) names.push_back(output->settings().name);
  }
  return names;
}

void OutputsRole::AddIssuedInUse(IssuedObjects& objects) const {
  for (const auto& output : outputs_) output->AddIssuedInUse(objects);
}

void OutputsRole::Describe(Json& status) const {
  status = Json::array();
  for (const auto& output : outputs_) {
    status.push_back(DescribeOutput(output->status(), output->settings().directory()));
  }
}

void OutputsRole::Measure(Metrics& metrics) const {
  for (const auto& output : outputs_) {
    MeasureOutput(output->status(), metrics);
    MeasureStandings(output->settings().name, output->standings(), metrics);
  }
}

void OutputsRole::Stop(const std::function<void()>& done) {
  Duration patience{};
  for (const auto& output : outputs_) {
    output->Stop();
    if (output->busy()) patience = std::max(patience, output->settings().stop_timeout);
  }
  on_stopped_ = done;
  stop_deadline_.Start(patience, done);
}

void OutputsRole::OnOutputChanged() {
  ready_ = ready_ || (!outputs_.empty() && std::ranges::all_of(outputs_, [](const auto& output) {
             return output->status().has_files;
           }));
  if (stop_deadline_.active() && std::ranges::none_of(outputs_, &Output::busy)) {
    stop_deadline_.Start({}, on_stopped_);
  }
  host_.changed();
}

}  // namespace hotconf::outputs
