#include <algorithm>
#include <utility>

#include "agent/roles/outputs/delivery/facts.h"
#include "agent/roles/outputs/delivery/transition.h"

namespace hotconf::delivery {
namespace {

// So that edits which come faster than the check can run are still delivered now and then.
constexpr int kMaxSuperseded = 2;
// The id of a folder that holds only what others put there, and the stamp of each value in it.
constexpr const char* kOriginals = "originals";

}  // namespace

void Transition::BeginChange(const Job& job) {
  const Version& to = job.version.value();
  progress_.change = {.purpose = job.purpose,
                      .to = to,
                      .step = job.task == Task::kStage ? Step::kStage : Step::kCheckInPlace,
                      .recheck = RejectionOf(record_, to.id) != nullptr,
                      .finishes = progress_.superseded >= kMaxSuperseded};
  if (job.purpose != Purpose::kRepair) return;
  progress_.glance_at.reset();
  if (progress_.review == Review::kAfterCalls && ProgramIsTold(delivery_)) {
    progress_.review = Review::kBegun;
  }
  if (job.reread) progress_.reread_at = now_ + settings_.pace.repair_every;
}

void Transition::OnFilesResult(const Job& job, const Finished& finished) {
  if (const auto* failed = std::get_if<Failed>(&finished.result)) {
    return OnSetback(job.purpose, *failed);
  }
  switch (job.task) {
    case Task::kLook:
      progress_.setbacks = {};
      return Resume(std::get<Looked>(finished.result));
    case Task::kStage:
      return OnStaged(std::get<Staged>(finished.result));
    case Task::kCheckStaged:
    case Task::kCheckInPlace:
      return OnChecked(std::get<Answered>(finished.result));
    case Task::kProbeBefore:
      change().healthy_before = record_.on_trial || std::get<Answered>(finished.result).ok;
      return KeepWayBack();
    case Task::kKeep:
      progress_.kept = job.version;
      SweepBy(now_ + settings_.pace.linger / 4);
      if (progress_.change && CopyIsCurrent(delivery_)) ReadyToSwap();
      return;
    case Task::kSwap:
      return OnSwapped(std::get<Swapped>(finished.result));
    default:
      if (std::get<Swept>(finished.result).more) {
        SweepBy(now_ + settings_.pace.linger / 4);
      }
  }
}

void Transition::OnSetback(Purpose purpose, const Failed& failed) {
  Attempts& setback = progress_.setbacks.at(static_cast<size_t>(purpose));
  if (setback.error != failed.error) {
    notices_.push_back({.kind = Notice::Kind::kSetback, .reason = failed.error});
  }
  Postpone(setback, failed.error, std::chrono::milliseconds(100), settings_.pace.write_retry);
  if (failed.touched) {
    progress_.in_place = InPlace::kUnknown;
    record_.exposed = true;
  }
  if (purpose == Purpose::kRepair) progress_.glance_at = now_;
  if (progress_.change) EndChange();
}

void Transition::OnStaged(const Staged& staged) {
  Change& change = this->change();
  change.staged = staged;
  if (staged.copy_lost && record_.fallback) progress_.kept.reset();
  if (!settings_.folder) return settings_.checks() ? GoTo(Step::kCheckInPlace) : ProbeFirst();
  if (change.purpose != Purpose::kDeliver) {
    if (!staged.differs) return Commit();
    if (change.purpose == Purpose::kRepair) {
      progress_.in_place = InPlace::kUnknown;
      Announce();
    }
    return ReadyToSwap();
  }
  progress_.originals = staged.takes_over;
  if (staged.replaces) progress_.fresh = false;
  Version& live = record_.live.value();
  if (!staged.differs && !live.id.empty() && live.fingerprint == change.to.fingerprint &&
      live.watched == change.to.watched && progress_.in_place == InPlace::kLive) {
    // The live files under another id: there is nothing to tell the program.
    if (record_.fallback && record_.fallback->id == live.id) record_.fallback->id = change.to.id;
    live.id = change.to.id;
    AdoptOffered(change.to);
    return EndChange();
  }
  settings_.checks() && staged.differs ? GoTo(Step::kCheckStaged) : ProbeFirst();
}

void Transition::OnChecked(const Answered& answer) {
  Change& change = this->change();
  progress_.checked_until = now_;
  if (progress_.writing && !progress_.repeated) return;  // It is run again on the whole file.
  if (change.blurred && !answer.ok) return EndChange();
  if (change.step == Step::kCheckStaged) {
    if (answer.ok) return ProbeFirst();
    if (change.recheck) return Refuse(answer.error, /*recheck=*/true);
    change.staged_failure = answer.error;
    change.step = Step::kCheckOld;
    return;
  }
  if (change.step == Step::kCheckOld) {
    // If the old files fail too, the failure may be theirs: only a run after the swap can tell.
    return answer.ok ? Refuse(change.staged_failure, /*recheck=*/true) : ProbeFirst();
  }
  if (!answer.ok) {
    const bool swapped = settings_.folder && change.purpose == Purpose::kDeliver;
    return Refuse(answer.error, !swapped || !change.staged_failure.empty());
  }
  if (!change.blurred) change.to.checked_by = settings_.check;
  settings_.folder || change.purpose == Purpose::kCheck ? Commit() : ProbeFirst();
}

// During a trial, ill health may be the last change's doing, and must not excuse this one.
void Transition::ProbeFirst() {
  change().healthy_before = record_.on_trial;
  const std::optional<Version>& fallback = record_.fallback;
  const bool known_good = fallback && fallback->verified && fallback->id == change().to.id;
  if (!settings_.verify || settings_.once || known_good || record_.on_trial) return KeepWayBack();
  change().step = Step::kProbeBefore;
}

void Transition::KeepWayBack() {
  if (!settings_.folder) return Commit();
  std::optional<Version>& fallback = record_.fallback;
  const Version& live = record_.live.value();
  // A program that started on other files than the first ones may have any restart-only value.
  if (live.id.empty() && change().staged.replaces) {
    for (auto& [key, stamp] : record_.running) stamp = kOriginals;
  }
  const bool has_better =
      fallback && !fallback->id.empty() && (fallback->verified || record_.on_trial || live.damaged);
  if ((settings_.checks() || change().healthy_before) && !has_better) {
    fallback = live;
    if (live.id.empty() && change().staged.takes_over) fallback->id = kOriginals;
    if (!live.stamps) fallback->stamps = record_.running;
    fallback->damaged = false;
    fallback->verified = live.verified && settings_.verify;
  }
  CopyIsCurrent(delivery_) ? ReadyToSwap() : GoTo(Step::kKeep);
}

void Transition::ReadyToSwap() {
  Change& change = this->change();
  change.step = Step::kSwap;
  if (change.purpose == Purpose::kDeliver && settings_.gated()) {
    record_.swap = {change.to, change.healthy_before};
  }
}

void Transition::OnSwapped(const Swapped& swapped) {
  if (swapped.copy_lost && record_.fallback) progress_.kept.reset();
  if (change().purpose != Purpose::kDeliver || !settings_.checks()) return Commit();
  progress_.in_place = InPlace::kCandidate;
  change().step = Step::kCheckInPlace;
  if (!progress_.fresh) record_.exposed = true;
  // One in flight may make the program read these files, whatever becomes of them.
  for (Call& call : progress_.calls) call.outdated = true;
}

// The change's version is in place, and is the one that the program is to have.
void Transition::Commit() {
  Change done = change();
  const bool differs = done.staged.differs;
  progress_.setbacks.at(static_cast<size_t>(done.purpose)) = {};
  progress_.in_place = InPlace::kLive;
  progress_.change.reset();
  if (differs) SweepBy(now_ + settings_.pace.linger / 4);
  if (done.purpose == Purpose::kCheck) {
    record_.live.value().checked_by = done.to.checked_by;
    std::erase_if(record_.rejections, [&](const Rejection& old) { return old.id == done.to.id; });
    return;
  }
  progress_.left_out = std::move(done.staged.left_out);
  if (done.purpose == Purpose::kRepair || done.purpose == Purpose::kPutBack) {
    if (done.purpose == Purpose::kRepair) progress_.unconfirmed = false;
    const bool damage = done.purpose == Purpose::kRepair && differs;
    if (damage) notices_.push_back({Notice::Kind::kRepaired, done.to.generation});
    return;
  }
  if (done.purpose == Purpose::kDeliver) {
    record_.on_trial = done.healthy_before && settings_.verify;
    std::erase_if(record_.rejections, [&](const Rejection& old) { return old.id == done.to.id; });
    progress_.superseded = 0;
    if (progress_.offer && progress_.offer->restart_expected) progress_.restart_expected = true;
  }
  if (record_.fallback && record_.fallback->id == done.to.id) {
    done.to.verified = record_.fallback->verified;
  }
  if (differs) notices_.push_back({Notice::Kind::kWritten, done.to.generation});
  record_.live = std::move(done.to);
  record_.swap.reset();
  record_.restarted = false;
  if (!settings_.notify.empty() || settings_.restart) progress_.review = Review::kAfterCalls;
  progress_.restart.attempts = {};
  // The first files of all are for `onStart` to announce, or not.
  if (!std::exchange(progress_.fresh, false)) Announce();
  if (done.purpose == Purpose::kRestore) progress_.gather_until = {};
}

void Transition::Refuse(const std::string& reason, bool recheck) {
  const Version version = change().to;
  Rejection rejection{version.id, version.generation, Gate::kCheck, reason, recheck};
  if (const Rejection* earlier = RejectionOf(record_, version.id)) {
    rejection.reported = earlier->reported;
  } else {
    notices_.push_back({Notice::Kind::kCheckFailed, version.generation, reason});
  }
  progress_.setbacks.at(static_cast<size_t>(change().purpose)) = {};
  progress_.superseded = 0;
  const Duration wait = settings_.pace.recheck;
  progress_.recheck_at = wait > Duration::zero() ? std::optional(now_ + wait) : std::nullopt;
  if (!settings_.folder) record_.exposed = true;
  progress_.fresh = false;
  EndChange();
  Reject(std::move(rejection));
}

void Transition::Reject(Rejection rejection) {
  std::erase_if(record_.rejections, [&](const Rejection& old) { return old.id == rejection.id; });
  record_.rejections.push_back(std::move(rejection));
}

void Transition::DropUnwantedChange() {
  if (!progress_.change || RunningJob(delivery_, Task::kSwap) != nullptr) return;
  const Change& change = *progress_.change;
  const bool unwanted = progress_.stopping || progress_.diverged;
  if (change.purpose == Purpose::kCheck) {
    if (unwanted || progress_.in_place != InPlace::kLive || WatchedFilesDiffer(delivery_) ||
        (OwedFrom(delivery_, Purpose::kDeliver) && !Obstacle(delivery_) &&
         progress_.setbacks.at(static_cast<size_t>(Purpose::kDeliver)).failures == 0)) {
      EndChange();
    }
    return;
  }
  if (change.purpose != Purpose::kDeliver) return;
  const Version* aim = Aim(delivery_);
  const Rejection* rejection = RejectionOf(record_, change.to.id);
  const bool overtaken =
      change.step < Step::kCheckInPlace && OwedFrom(delivery_, Purpose::kRestore) &&
      progress_.setbacks.at(static_cast<size_t>(Purpose::kRestore)).failures == 0;
  if (unwanted || overtaken || aim == nullptr || (rejection != nullptr && !change.recheck)) {
    return EndChange();
  }
  if (aim->id == change.to.id) return;
  const bool withdrawn = IsLive(record_, *aim) || progress_.offer.value().rollback;
  // Without a folder, the check is looking at the newer files already.
  if (change.finishes && !change.recheck && !withdrawn && settings_.folder) {
    if (aim->watched != change.to.watched) progress_.change->blurred = true;
    if (!change.blurred || change.staged_failure.empty()) return;
  }
  progress_.superseded = withdrawn ? 0 : progress_.superseded + 1;
  EndChange();
}

void Transition::EndChange() {
  for (const Task task :
       {Task::kStage, Task::kCheckStaged, Task::kCheckInPlace, Task::kProbeBefore}) {
    Cancel(task);
  }
  const bool wrote = change().staged.differs || change().purpose == Purpose::kDeliver;
  if (wrote) SweepBy(now_);
  progress_.change.reset();
}

// With no event in the folder since it was last compared, there is nothing to look for.
void Transition::SettleReview() {
  if (progress_.review == Review::kNone || progress_.change) return;
  if (progress_.review == Review::kAfterCalls) {
    if (!ProgramIsTold(delivery_)) return;
    if (progress_.glance_at && OwedFrom(delivery_, Purpose::kRepair)) {
      progress_.glance_at = std::min(*progress_.glance_at, now_);
      return;
    }
  }
  progress_.review = Review::kNone;
}

void Transition::SweepBy(TimePoint time) {
  if (settings_.folder) progress_.sweep_at = std::min(time, progress_.sweep_at.value_or(time));
}

}  // namespace hotconf::delivery
