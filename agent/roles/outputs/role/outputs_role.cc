#include "agent/roles/outputs/role/outputs_role.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "agent/roles/outputs/role/report.h"
#include "base/core/json.h"

namespace hotconf::outputs {

OutputsRole::OutputsRole(Host host, const Plan& plan)
    : host_(std::move(host)),
      logger_(host_.log.Get("outputs")),
      keeper_(host_.loop, host_.state_dir.empty() ? "" : host_.state_dir / "outputs/delivery.json",
              host_.changed),
      release_backoff_(std::chrono::milliseconds(100), std::chrono::minutes(1)),
      release_retry_(host_.loop),
      stop_deadline_(host_.loop) {
  if (const auto& fault = keeper_.fault()) {
    logger_.Warn("starting without the delivery record", {{"error", fault->ToString()}});
  }
  Reconfigure(plan);
}

void OutputsRole::OnSnapshot(const SnapshotPtr& snapshot) {
  const auto* contents = snapshot->Get<Contents>();
  if (contents == nullptr) return;
  for (const auto& output : outputs_) {
    const auto content = contents->by_output.find(output->settings().name);
    if (content != contents->by_output.end()) output->Offer(snapshot, content->second);
  }
  Release();
}

void OutputsRole::Reconfigure(const RolePlan& plan) {
  const std::vector<SettingsPtr>& wanted = static_cast<const Plan&>(plan).outputs();
  std::vector<std::unique_ptr<Output>> next(wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    const auto same = std::ranges::find_if(outputs_, [&](const auto& output) {
      return output && output->settings().name == wanted[i]->name &&
             output->settings().as_written == wanted[i]->as_written;
    });
    if (same != outputs_.end()) next[i] = std::move(*same);
  }
  outputs_ = std::move(next);  // The rest let go of their folders and records first.
  std::erase_if(keeper_.records(), [&](const auto& record) {
    return std::ranges::count(wanted, record.first, &Settings::name) == 0;
  });
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (outputs_[i]) continue;
    outputs_[i] = std::make_unique<Output>(host_, wanted[i], keeper_,
                                           std::bind_front(&OutputsRole::OnRefusal, this),
                                           [this] { OnOutputChanged(); });
  }
}

void OutputsRole::Retry() {
  for (const auto& output : outputs_) output->Retry();
  Release();
}

RoleHealth OutputsRole::health() const {
  RoleHealth health{.problems = release_errors_};
  for (const auto& output : outputs_) {
    const std::string name = "output " + output->settings().name;
    OutputStatus status = output->status();
    if (!ready_ && !status.has_files) health.waiting_for.push_back("the files of " + name);
    for (std::string& error : status.errors) {
      health.problems.push_back({std::move(error), ErrorCode::kUnavailable, name});
    }
  }
  if (keeper_.fault() && keeper_.fault()->code != ErrorCode::kInvalid) {
    health.problems.push_back(*keeper_.fault());
  }
  return health;
}

void OutputsRole::Describe(Json& status) const {
  status = Json::array();
  for (const auto& output : outputs_) status.push_back(DescribeOutput(*output));
}

void OutputsRole::Measure(Metrics& metrics) const {
  for (const auto& output : outputs_) MeasureOutput(*output, metrics);
}

void OutputsRole::Stop(const std::function<void()>& done) {
  on_stopped_ = done;
  Duration patience{};
  for (const auto& output : outputs_) {
    output->Stop();
    if (output->calling()) patience = std::max(patience, output->settings().pace.stop_timeout);
  }
  stop_deadline_.Start(patience, [this] { FinishStopping(); });
}

void OutputsRole::OnRefusal(const Refusal& refusal) const {
  const std::string what = refusal.gate == Refusal::Gate::kCheck ? "check failed" : "verify failed";
  logger_.Error(what, {{"output", refusal.output},
                       {"generation", refusal.snapshot->generation},
                       {"error", refusal.message}});
  for (const auto& output : outputs_) {
    if (output->settings().name != refusal.output) continue;
    host_.engine.report_failure({.generation = refusal.snapshot->generation,
                                 .last_good_generation = output->status().acknowledged,
                                 .sources = output->settings().selection.sources,
                                 .reason = what + ": " + refusal.message});
  }
}

void OutputsRole::OnOutputChanged() {
  ready_ = ready_ || std::ranges::all_of(
                         outputs_, [](const auto& output) { return output->status().has_files; });
  if (stop_deadline_.active() && std::ranges::none_of(outputs_, &Output::calling)) {
    stop_deadline_.Start({}, [this] { FinishStopping(); });
  }
  host_.changed();
}

bool OutputsRole::wants_release() const {
  return std::ranges::any_of(outputs_, &Output::wants_release);
}

void OutputsRole::Release() {
  if (releasing_ || on_stopped_) return;
  if (!wants_release()) {
    release_errors_.clear();
    release_backoff_.Reset();
    return;
  }
  releasing_ = true;
  // Once the holds are gone, only the record says that a restart is owed.
  keeper_.Save([this] {
    host_.engine.release(lifetime_.Guard([this](const Errors& errors) { OnReleased(errors); }));
  });
}

void OutputsRole::OnReleased(const Errors& errors) {
  releasing_ = false;
  release_errors_.clear();
  if (wants_release()) {
    release_errors_ = errors;
    release_retry_.Start(release_backoff_.Next(), [this] { Release(); });
  }
  host_.changed();
}

void OutputsRole::FinishStopping() { keeper_.Save(on_stopped_); }

}  // namespace hotconf::outputs
