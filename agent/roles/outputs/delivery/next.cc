#include <algorithm>

#include "agent/roles/outputs/delivery/delivery.h"
#include "agent/roles/outputs/delivery/facts.h"

namespace hotconf::delivery {
namespace {

class Planner {
 public:
  Planner(const Delivery& delivery, TimePoint now)
      : delivery_(delivery),
        settings_(delivery.settings),
        record_(delivery.record),
        progress_(delivery.progress),
        now_(now) {}

  Work Plan() && {
    if (!IsRunning(Task::kSave) && Unsaved()) Start({.task = Task::kSave});
    PlanFiles();
    if (MayCall(delivery_)) {
      if (!progress_.writing) PlanCalls();
      PlanProbe();
    }
    if (ReleaseIsOwed(delivery_) && !IsRunning(Task::kRelease) && Saved() &&
        Due(progress_.release.not_before)) {
      Start({.task = Task::kRelease, .version = progress_.offer->wanted});
    }
    return std::move(work_);
  }

 private:
  using Step = Change::Step;

  // One job at a time works on the folder, or for the change that is on its way there.
  void PlanFiles() {
    const bool busy = std::ranges::any_of(progress_.running, [](const Progress::Running& running) {
      return running.job.task <= Task::kSweep;
    });
    if (busy) return;
    if (progress_.change) return PlanStep(*progress_.change);
    for (size_t index = 0; index < kPurposes; ++index) {
      const auto purpose = static_cast<Purpose>(index);
      if (purpose == Purpose::kCheck && progress_.writing) continue;
      if (purpose == Purpose::kDeliver && TrialHoldsUpDelivery(delivery_)) continue;
      const std::optional<TimePoint> owed = OwedFrom(delivery_, purpose);
      if (owed && Due(std::max(*owed, progress_.setbacks.at(index).not_before))) {
        return Start(FirstJob(purpose));
      }
    }
    if (progress_.sweep_at && Due(*progress_.sweep_at)) Start({.task = Task::kSweep});
  }

  Job FirstJob(Purpose purpose) const {
    const bool reread = progress_.unconfirmed || progress_.reread_at <= now_;
    Job job{.task = Task::kStage, .purpose = purpose, .version = record_.live, .reread = reread};
    if (purpose == Purpose::kLook) job.task = Task::kLook;
    if (purpose == Purpose::kKeep) job.task = Task::kKeep;
    if (purpose == Purpose::kCheck) job.task = Task::kCheckInPlace;
    if (purpose == Purpose::kKeep || purpose == Purpose::kRestore) job.version = record_.fallback;
    if (purpose == Purpose::kDeliver) job.version = *Aim(delivery_);
    return job;
  }

  void PlanStep(const Change& change) {
    const auto start = [&](Task task, const std::optional<Version>& version) {
      if (progress_.writing && (task == Task::kCheckStaged || task == Task::kCheckInPlace)) return;
      Start({.task = task, .purpose = change.purpose, .version = version});
    };
    switch (change.step) {
      case Step::kStage:
        return start(Task::kStage, change.to);
      case Step::kCheckStaged:
        return start(Task::kCheckStaged, change.to);
      case Step::kCheckOld:
        return start(Task::kCheckInPlace, record_.live);
      case Step::kProbeBefore:
        return start(Task::kProbeBefore, record_.live);
      case Step::kKeep:
        return start(Task::kKeep, record_.fallback);
      case Step::kSwap:
        // With an older record, a return to the files that it names would look like no change. And
        // a program that is starting must find the files that it is being started for.
        if (Saved() && !IsRunning(Task::kRestart)) start(Task::kSwap, change.to);
        return;
      case Step::kCheckInPlace:
        return start(Task::kCheckInPlace, change.to);
    }
  }

  void PlanCalls() {
    if (IsRunning(Task::kRestart)) return;
    if (RestartIsOwed(delivery_)) {
      const CallSettings& restart = settings_.restart.value();
      if (restart.gathers && !Due(progress_.gather_until)) return;
      // A first attempt that waits for its save still comes before the calls.
      if (Saved() && PlanCall(Task::kRestart, 0, progress_.restart, restart)) return;
      if (progress_.restart.attempts.failures == 0) return;
    }
    // Without a folder, only the record can show a later start that the files had changed.
    if (!settings_.folder && !Saved() && !ExposureIsSaved()) return;
    for (size_t target = 0; target < settings_.notify.size(); ++target) {
      if (!CallIsOwed(delivery_, target)) continue;
      if (!Due(progress_.gather_until)) return;
      const Call& call = progress_.calls[target];
      PlanCall(Task::kCall, target, call, settings_.notify[target]);
      if (settings_.in_order && HoldsUpOthers(call, settings_.notify[target])) return;
    }
  }

  bool PlanCall(Task task, size_t target, const Call& call, const CallSettings& settings) {
    if (IsRunning(task, target) || GivenUp(call, settings) || !Due(call.attempts.not_before)) {
      return false;
    }
    Start({.task = task,
           .version = record_.live,
           .target = target,
           .timeout = settings.timeout * (1 << call.doublings),
           .check_first =
               settings_.checks() && (MayReadOtherFiles(delivery_) || progress_.pending_since)});
    return true;
  }

  void PlanProbe() {
    const Probing& probing = progress_.probing;
    if (probing.stage == Probing::Stage::kIdle || IsRunning(Task::kProbe)) return;
    if (probing.due == TimePoint::max() || !Due(probing.due)) return;
    // A program that has not heard of the change cannot be faulted for showing an older mark.
    const bool heard =
        probing.stage != Probing::Stage::kEarly ||
        (!RestartIsOwed(delivery_) && std::ranges::any_of(progress_.calls, &Call::refused));
    Start({.task = Task::kProbe, .version = record_.live, .mark = heard ? record_.live->mark : ""});
  }

  bool Unsaved() const { return settings_.saves && progress_.looked && progress_.saved != record_; }
  bool Saved() const { return !Unsaved() && !IsRunning(Task::kSave); }
  // Then a start makes every call, whichever save it finds, and without a gate that is all it owes.
  bool ExposureIsSaved() const {
    const auto owes_all = [this](const std::optional<Record>& record) {
      const auto owed = [&record](const CallSettings& target) {
        const auto told = record->told.find(target.id);
        return told != record->told.end() && told->second == Told::kOwed;
      };
      return record && (record->exposed || std::ranges::all_of(settings_.notify, owed));
    };
    return !settings_.gated() && owes_all(progress_.stored) && owes_all(progress_.saved) &&
           owes_all(record_);
  }
  bool IsRunning(Task task, size_t target = 0) const {
    return RunningJob(delivery_, task, target) != nullptr;
  }

  // If it is not, asks to be woken when it is.
  bool Due(TimePoint time) {
    if (time > now_) work_.wake = std::min(time, work_.wake.value_or(time));
    return time <= now_;
  }

  void Start(Job job) {
    job.id = progress_.last_job + work_.start.size() + 1;
    work_.start.push_back(std::move(job));
  }

  const Delivery& delivery_;
  const Settings& settings_;
  const Record& record_;
  const Progress& progress_;
  const TimePoint now_;
  Work work_;
};

}  // namespace

Work Next(const Delivery& delivery, TimePoint now) { return Planner(delivery, now).Plan(); }

}  // namespace hotconf::delivery
