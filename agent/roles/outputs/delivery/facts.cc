#include "agent/roles/outputs/delivery/facts.h"

#include <algorithm>

namespace hotconf::delivery {
namespace {

constexpr TimePoint kAtOnce{};

std::optional<TimePoint> AtOnceIf(bool owed) {
  return owed ? std::optional(kAtOnce) : std::nullopt;
}

// Content that was rejected is owed only another check, and that only if it needs no swap.
std::optional<TimePoint> UnlessRejected(const Delivery& delivery, const Version& version) {
  const Rejection* rejection = RejectionOf(delivery.record, version.id);
  if (rejection == nullptr) return kAtOnce;
  return rejection->recheck ? delivery.progress.recheck_at : std::nullopt;
}

bool RestoreIsOwed(const Delivery& delivery) {
  if (!CanRestore(delivery)) return false;
  const Version& live = delivery.record.live.value();
  const Rejection* rejection = RejectionOf(delivery.record, live.id);
  if (rejection != nullptr && rejection->gate == Gate::kVerify) return true;
  const Version* aim = Aim(delivery);
  return live.damaged && (aim == nullptr || RejectionOf(delivery.record, aim->id) != nullptr);
}

std::optional<TimePoint> DeliveryOwedFrom(const Delivery& delivery) {
  const Version* aim = Aim(delivery);
  if (aim == nullptr || IsLive(delivery.record, *aim)) return std::nullopt;
  return UnlessRejected(delivery, *aim);
}

std::optional<TimePoint> RepairOwedFrom(const Delivery& delivery) {
  const Progress& progress = delivery.progress;
  if (!delivery.settings.folder || delivery.record.live.value().id.empty()) return std::nullopt;
  if (progress.unconfirmed) return kAtOnce;
  return std::min(progress.glance_at.value_or(TimePoint::max()), progress.reread_at);
}

std::optional<TimePoint> CheckOwedFrom(const Delivery& delivery) {
  const std::optional<Version>& live = delivery.record.live;
  if (!live || live->id.empty() || IsChecked(delivery, *live) || delivery.progress.diverged ||
      delivery.progress.in_place != Progress::InPlace::kLive || WatchedFilesDiffer(delivery)) {
    return std::nullopt;
  }
  return UnlessRejected(delivery, *live);
}

}  // namespace

Delivery::Delivery(Settings given) : settings(std::move(given)) {
  progress.calls.resize(settings.notify.size());
}

bool Awaits(const Delivery& delivery, JobId job) {
  return std::ranges::any_of(delivery.progress.running,
                             [job](const auto& running) { return running.job.id == job; });
}

const Progress::Running* RunningJob(const Delivery& delivery, Task task, size_t target) {
  for (const Progress::Running& running : delivery.progress.running) {
    if (running.job.task == task && running.job.target == target) return &running;
  }
  return nullptr;
}

const Rejection* RejectionOf(const Record& record, const std::string& id) {
  const auto found = std::ranges::find(record.rejections, id, &Rejection::id);
  return found != record.rejections.end() ? &*found : nullptr;
}

bool IsLive(const Record& record, const Version& version) {
  return record.live && record.live->id == version.id;
}

bool IsChecked(const Delivery& delivery, const Version& version) {
  return !delivery.settings.checks() || version.checked_by == delivery.settings.check;
}

bool IsSuspect(const Delivery& delivery) {
  const std::optional<Offer>& offer = delivery.progress.offer;
  const std::optional<Suspect>& suspect = delivery.record.suspect;
  return offer && suspect && offer->wanted.stamps == suspect->stamps;
}

// Suspect values cost an outage each time that they are tried. So the rest of the content goes
// first, without them, and they are then tried by themselves unless that has been done.
const Version* Aim(const Delivery& delivery) {
  const Record& record = delivery.record;
  const std::optional<Offer>& offer = delivery.progress.offer;
  if (!offer || !offer->withheld.empty()) return nullptr;
  if (offer->held && delivery.settings.once) return &*offer->held;
  if (!IsSuspect(delivery) || IsLive(record, offer->wanted)) return &offer->wanted;
  const bool proven = record.suspect.value().proven;
  if (!offer->held || !record.fallback || offer->held->stamps != record.fallback->stamps) {
    return proven ? nullptr : &offer->wanted;
  }
  const bool judged = offer->held->id == record.fallback->id ||
                      RejectionOf(record, offer->held->id) != nullptr ||
                      (IsLive(record, *offer->held) && delivery.progress.probing.failed);
  const bool barred = RejectionOf(record, offer->wanted.id) != nullptr;
  return !proven && (judged || barred) ? &offer->wanted : &*offer->held;
}

std::optional<Rejection> Obstacle(const Delivery& delivery) {
  const Record& record = delivery.record;
  if (const auto& offer = delivery.progress.offer; offer && !offer->withheld.empty()) {
    return Rejection{.gate = Gate::kEmptiness, .reason = offer->withheld};
  }
  if (const Version* aim = Aim(delivery)) {
    if (const Rejection* rejection = RejectionOf(record, aim->id)) return *rejection;
  }
  if (!IsSuspect(delivery) || !record.suspect.value().proven) return std::nullopt;
  return Rejection{.gate = Gate::kVerify, .reason = record.suspect.value().reason};
}

bool LiveIsOnTrial(const Record& record) {
  return record.on_trial && record.live && !record.live->verified &&
         !(record.fallback && IsLive(record, *record.fallback));
}

bool TrialHoldsUpDelivery(const Delivery& delivery) {
  const std::optional<VerifySettings>& verify = delivery.settings.verify;
  if (!verify || !verify->survival_only || !LiveIsOnTrial(delivery.record)) return false;
  const Version* aim = Aim(delivery);
  const std::optional<Version>& fallback = delivery.record.fallback;
  if (aim != nullptr && fallback && aim->id == fallback->id) return false;
  // The program may have acted on a call whose answer has yet to open the window.
  return delivery.progress.probing.stage == Probing::Stage::kWindow || IsBeingTold(delivery);
}

bool CanRestore(const Delivery& delivery) {
  const std::optional<Version>& fallback = delivery.record.fallback;
  return delivery.settings.folder && fallback && !fallback->id.empty() &&
         !IsLive(delivery.record, *fallback);
}

bool CopyIsCurrent(const Delivery& delivery) {
  const std::optional<Version>& kept = delivery.progress.kept;
  const std::optional<Version>& fallback = delivery.record.fallback;
  if (!kept || !fallback) return !kept && !fallback;
  return kept->fingerprint == fallback->fingerprint && kept->verified == fallback->verified;
}

std::optional<TimePoint> OwedFrom(const Delivery& delivery, Purpose purpose) {
  const Progress& progress = delivery.progress;
  const bool folder = delivery.settings.folder;
  if (!progress.looked) return AtOnceIf(purpose == Purpose::kLook && !progress.stopping);
  if (!progress.offer) return std::nullopt;
  switch (purpose) {
    case Purpose::kLook:
      return std::nullopt;
    case Purpose::kPutBack:
      return AtOnceIf(folder && progress.in_place != Progress::InPlace::kLive);
    case Purpose::kRestore:
      return AtOnceIf(RestoreIsOwed(delivery));
    case Purpose::kKeep:
      return AtOnceIf(!CopyIsCurrent(delivery));
    case Purpose::kDeliver:
      return progress.stopping || progress.diverged ? std::nullopt : DeliveryOwedFrom(delivery);
    case Purpose::kRepair:
      return progress.stopping ? std::nullopt : RepairOwedFrom(delivery);
    case Purpose::kCheck:
      return progress.stopping ? std::nullopt : CheckOwedFrom(delivery);
  }
  return std::nullopt;
}

bool WatchedFilesMayDiffer(const Delivery& delivery) {
  const std::optional<Offer>& offer = delivery.progress.offer;
  const std::optional<Version>& live = delivery.record.live;
  return offer && live && !offer->wanted.watched.empty() && live->watched != offer->wanted.watched;
}

bool WatchedFilesDiffer(const Delivery& delivery) {
  const std::optional<Offer>& offer = delivery.progress.offer;
  const std::optional<Version>& live = delivery.record.live;
  return offer && live && !live->watched.empty() && live->watched != offer->wanted.watched;
}

bool WatchedFilesMayHarm(const Delivery& delivery) {
  const Progress& progress = delivery.progress;
  return WatchedFilesMayDiffer(delivery) &&
         (progress.probing.stage != Probing::Stage::kPassed ||
          delivery.record.live.value().fingerprint == progress.offer.value().wanted.fingerprint);
}

bool ReadsOtherFiles(const Delivery& delivery) {
  const std::optional<Offer>& offer = delivery.progress.offer;
  return WatchedFilesDiffer(delivery) || (offer && offer->out_of_reach);
}

bool MayReadOtherFiles(const Delivery& delivery) {
  return ReadsOtherFiles(delivery) || WatchedFilesMayDiffer(delivery);
}

bool MayCall(const Delivery& delivery) {
  const Progress& progress = delivery.progress;
  const std::optional<Version>& live = delivery.record.live;
  if (delivery.settings.once || progress.stopping || progress.starting || progress.diverged) {
    return false;
  }
  const bool swapping = progress.change && progress.change->step == Change::Step::kSwap;
  return progress.in_place == Progress::InPlace::kLive && !swapping && live && !live->id.empty() &&
         (IsChecked(delivery, *live) || WatchedFilesDiffer(delivery)) && !RestoreIsOwed(delivery);
}

bool IsBeingTold(const Delivery& delivery) {
  return std::ranges::any_of(delivery.progress.running, [](const Progress::Running& running) {
    return running.job.task == Task::kCall || running.job.task == Task::kRestart;
  });
}

bool CallIsOwed(const Delivery& delivery, size_t target) {
  const auto told = delivery.record.told.find(delivery.settings.notify[target].id);
  return told == delivery.record.told.end() || told->second == Told::kOwed;
}

bool RestartIsOwed(const Delivery& delivery) {
  const Record& record = delivery.record;
  const std::optional<CallSettings>& restart = delivery.settings.restart;
  const std::optional<Offer>& offer = delivery.progress.offer;
  if (!restart || !offer || !record.live || !record.live->stamps) return false;
  // Undoing this agent's files is no reason to roll a workload, whose pods take the newest anyway.
  if (!restart->answers && record.live->stamps != offer->wanted.stamps) return false;
  if (!ReadsOtherFiles(delivery)) return record.live->stamps != record.running;
  Stamps running = record.running;
  running.erase(kOtherWatched);  // Another restart would find the same files.
  return record.live->stamps != running;
}

bool GivenUp(const Call& call, const CallSettings& settings) {
  return settings.attempts > 0 && call.attempts.failures >= settings.attempts;
}

bool HoldsUpOthers(const Call& call, const CallSettings& settings) {
  return settings.blocking ? !GivenUp(call, settings) : call.attempts.failures == 0;
}

bool ProgramIsTold(const Delivery& delivery) {
  for (size_t target = 0; target < delivery.settings.notify.size(); ++target) {
    if (CallIsOwed(delivery, target)) return false;
  }
  return !RestartIsOwed(delivery);
}

bool ProgramWasTried(const Delivery& delivery) {
  const Settings& settings = delivery.settings;
  // The calls wait for a restart in flight, so its failure stands for theirs.
  if (RestartIsOwed(delivery)) return delivery.progress.restart.attempts.failures > 0;
  for (size_t target = 0; target < settings.notify.size(); ++target) {
    if (!CallIsOwed(delivery, target)) continue;
    const Call& call = delivery.progress.calls[target];
    if (call.attempts.failures == 0) return false;
    if (settings.in_order && HoldsUpOthers(call, settings.notify[target])) break;
  }
  return true;
}

bool LiveIsAcknowledged(const Delivery& delivery) {
  const Progress& progress = delivery.progress;
  const std::optional<Version>& live = delivery.record.live;
  return live && !live->id.empty() && progress.in_place == Progress::InPlace::kLive &&
         IsChecked(delivery, *live) && ProgramIsTold(delivery) &&
         (!delivery.settings.verify || progress.probing.stage == Probing::Stage::kPassed);
}

bool ReleaseIsOwed(const Delivery& delivery) {
  const std::optional<Offer>& offer = delivery.progress.offer;
  return offer && offer->held && offer->withheld.empty() && MayCall(delivery) &&
         LiveIsAcknowledged(delivery) && delivery.record.running == offer->wanted.stamps;
}

bool Busy(const Delivery& delivery) {
  return IsBeingTold(delivery) || delivery.progress.change ||
         OwedFrom(delivery, Purpose::kPutBack) || OwedFrom(delivery, Purpose::kRestore);
}

}  // namespace hotconf::delivery
