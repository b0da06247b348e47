#include <fmt/core.h>

#include <algorithm>

#include "agent/roles/outputs/delivery/delivery.h"
#include "agent/roles/outputs/delivery/facts.h"

namespace hotconf::delivery {
namespace {

bool LiveIsInPlace(const Delivery& delivery) {
  const Progress& progress = delivery.progress;
  return progress.in_place == Progress::InPlace::kLive && !progress.diverged &&
         delivery.record.live && !delivery.record.live->id.empty();
}

CallStatus StatusOfCall(const Call& call, const CallSettings& settings, bool owed) {
  CallStatus status{settings.label, owed, owed && GivenUp(call, settings)};
  if (!owed || call.attempts.error.empty()) return status;
  status.error =
      fmt::format("{}: {}{}", settings.label, call.attempts.error,
                  status.given_up ? " (no attempts left until a change or a reload)" : "");
  return status;
}

// All that is wrong, but for rejected content.
std::vector<std::string> Troubles(const Delivery& delivery, const OutputStatus& status) {
  const Progress& progress = delivery.progress;
  std::vector<std::string> errors = progress.left_out;
  const auto add = [&](std::string_view step, const std::string& error) {
    if (error.empty()) return;
    const std::string text = std::string(step) + error;
    if (std::ranges::count(errors, text) == 0) errors.push_back(text);
  };
  for (const Attempts& setback : progress.setbacks) add("", setback.error);
  if (progress.offer && progress.offer->out_of_reach) {
    add("", "the rollback cannot reach the files that its program reads directly; revert those");
  } else if (progress.diverged) {
    add("", "the files that its program reads are not the ones in force");
  }
  if (status.restart) add("restart failed: ", status.restart->error);
  for (const CallStatus& call : status.notify) add("notify failed: ", call.error);
  add("verify failed: ",
      progress.probing.error.empty() ? progress.lasting_illness : progress.probing.error);
  add("cannot end the holds: ", progress.release.error);
  return errors;
}

// Adds what there is to say of rejected content, and returns the state that comes of it.
OutputState Describe(const Delivery& delivery, const Rejection& rejection, OutputStatus& status) {
  const Record& record = delivery.record;
  const bool folder = delivery.settings.folder;
  const bool live = record.live && record.live->id == rejection.id;
  const bool back = !live && delivery.progress.in_place == Progress::InPlace::kLive;
  const auto say = [&](std::string_view what, OutputState state) {
    status.errors.insert(status.errors.begin(), fmt::format("{}: {}", what, rejection.reason));
    return state;
  };
  // The way back takes moments as a rule, and the reason then comes with the outcome.
  const auto going_back = [&](const std::string& what) {
    if (!status.errors.empty() || RestartIsOwed(delivery)) return say(what, OutputState::kFailing);
    status.errors.push_back(what);
    return OutputState::kFailing;
  };
  if (rejection.gate == Gate::kEmptiness) return say("nothing is written", OutputState::kRefused);
  if (rejection.gate == Gate::kCheck) {
    if (!folder || back) return say("check failed", OutputState::kRefused);
    if (live) return say("check failed on the files in place", OutputState::kFailing);
    return going_back("check failed, and the earlier files are not back yet");
  }
  if (!LiveIsInPlace(delivery) && !CanRestore(delivery) && back) {
    return say("verify failed, and the earlier files are gone", OutputState::kFailing);
  }
  if (!back || record.live.value().damaged || !ProgramIsTold(delivery)) {
    return going_back("verify failed, and the program does not have the earlier files back yet");
  }
  if (WatchedFilesMayHarm(delivery)) {
    return say("verify failed, and hotconf cannot put back the files that it only watches",
               OutputState::kFailing);
  }
  return say("verify failed, so the change was undone", OutputState::kUndone);
}

OutputState StateOnTheWay(const Delivery& delivery) {
  const Progress& progress = delivery.progress;
  const Offer& offer = progress.offer.value();
  const Record& record = delivery.record;
  if (!IsLive(record, offer.wanted) || !LiveIsInPlace(delivery) || progress.unconfirmed ||
      !IsChecked(delivery, record.live.value()) || RunningJob(delivery, Task::kSwap) != nullptr) {
    return OutputState::kWriting;
  }
  if (RestartIsOwed(delivery)) return OutputState::kRestarting;
  if (!ProgramIsTold(delivery) || (record.exposed && !record.told.empty()) ||
      progress.review != Progress::Review::kNone) {
    return OutputState::kNotifying;
  }
  if (!LiveIsAcknowledged(delivery)) return OutputState::kVerifying;
  if (!CopyIsCurrent(delivery)) {
    return delivery.settings.verify ? OutputState::kVerifying : OutputState::kWriting;
  }
  return offer.held ? OutputState::kRestarting : OutputState::kDelivered;
}

std::vector<Evidence> EvidenceOf(const Delivery& delivery) {
  if (!LiveIsInPlace(delivery) || MayReadOtherFiles(delivery)) return {};
  const Settings& settings = delivery.settings;
  const Record& record = delivery.record;
  const Version& live = record.live.value();
  std::vector<Evidence> evidence;
  if (settings.checks() && IsChecked(delivery, live)) evidence.push_back(Evidence::kChecked);

  const bool restarted = settings.restart && record.restarted;
  bool some = restarted;
  bool all = !RestartIsOwed(delivery) && (!restarted || settings.restart->answers);
  for (const CallSettings& target : settings.notify) {
    if (!target.answers) continue;
    some = true;
    all = all && record.told.at(target.id) == Told::kAccepted;
  }
  if (some && all) evidence.push_back(Evidence::kAnswered);

  if (settings.verify && !settings.verify->survival_only &&
      delivery.progress.probing.stage == Probing::Stage::kPassed) {
    if (settings.verify->uses_mark && !live.mark.empty()) evidence.push_back(Evidence::kConfirmed);
    evidence.push_back(Evidence::kHealthy);
  }
  return evidence;
}

bool IsPlacing(const Delivery& delivery) {
  const auto going = [&](Purpose purpose) {
    return OwedFrom(delivery, purpose) &&
           delivery.progress.setbacks.at(static_cast<size_t>(purpose)).failures == 0;
  };
  return going(Purpose::kPutBack) || (going(Purpose::kDeliver) && !Obstacle(delivery));
}

bool HasFiles(const Delivery& delivery, const OutputStatus& status) {
  const Progress& progress = delivery.progress;
  const std::optional<Version>& live = delivery.record.live;
  const Version* aim = Aim(delivery);
  const bool arrived = aim != nullptr && IsLive(delivery.record, *aim) && !progress.unconfirmed &&
                       IsChecked(delivery, live.value()) && CopyIsCurrent(delivery);
  if (!arrived && status.errors.empty()) return false;
  if (!delivery.settings.folder) return true;
  return progress.in_place == Progress::InPlace::kLive &&
         (progress.originals || (live && !live->id.empty()));
}

bool CanProve(const Settings& settings) {
  return settings.checks() || (settings.verify && settings.verify->uses_mark) ||
         std::ranges::any_of(settings.notify, &CallSettings::answers) ||
         (settings.restart && settings.restart->answers);
}

bool KeepsRefusing(const Delivery& delivery) {
  const auto lasting = [](const Call& call, const CallSettings& settings) {
    constexpr int64_t kLasting = 6;  // About three seconds, with the default `retry`.
    return call.refused && (call.attempts.failures >= kLasting || GivenUp(call, settings));
  };
  const Settings& settings = delivery.settings;
  for (size_t target = 0; target < settings.notify.size(); ++target) {
    if (lasting(delivery.progress.calls[target], settings.notify[target])) return true;
  }
  return settings.restart && lasting(delivery.progress.restart, *settings.restart);
}

void AddFinding(const Delivery& delivery, OutputStatus& status) {
  using Kind = OutputFinding::Kind;
  OutputFinding& finding = status.finding;
  const std::optional<Rejection> obstacle = Obstacle(delivery);
  const Progress& progress = delivery.progress;
  const bool ill =
      !progress.probing.error.empty() && progress.harmful == progress.offer.value().wanted.id;
  if (obstacle && obstacle->gate != Gate::kEmptiness) {
    finding.kind = Kind::kRejected;
    finding.reason =
        (obstacle->gate == Gate::kCheck ? "check failed: " : "verify failed: ") + obstacle->reason;
  } else if (status.state == OutputState::kDelivered) {
    const bool proof = std::ranges::any_of(status.evidence,
                                           [](Evidence one) { return one != Evidence::kHealthy; });
    finding.kind = proof ? Kind::kProven : Kind::kDelivered;
  } else if (!status.errors.empty()) {
    if (status.has_newest && progress.probing.failed) finding.kind = Kind::kUnhealthy;
    if (status.has_newest && (ill || KeepsRefusing(delivery))) finding.kind = Kind::kHarmful;
    finding.reason = status.errors.back();
  }
}

}  // namespace

OutputStatus StatusOf(const Delivery& delivery) {
  const Settings& settings = delivery.settings;
  const Record& record = delivery.record;
  const Progress& progress = delivery.progress;
  OutputStatus status;
  for (size_t target = 0; target < settings.notify.size(); ++target) {
    status.notify.push_back(StatusOfCall(progress.calls[target], settings.notify[target],
                                         CallIsOwed(delivery, target)));
  }
  if (settings.restart) {
    status.restart = StatusOfCall(progress.restart, *settings.restart, RestartIsOwed(delivery));
  }
  status.errors = Troubles(delivery, status);
  if (!status.errors.empty()) status.state = OutputState::kFailing;
  status.placing = status.errors.empty();
  status.will_restart = settings.restart && !settings.once;
  status.finding.can_prove = CanProve(settings);
  if (!progress.offer) return status;

  const std::optional<Rejection> obstacle = Obstacle(delivery);
  const Rejection* of_live = record.live ? RejectionOf(record, record.live->id) : nullptr;
  const bool leaving = of_live != nullptr && (!obstacle || obstacle->id != of_live->id);
  if (obstacle) status.state = Describe(delivery, *obstacle, status);
  if (leaving && (obstacle || of_live->gate == Gate::kVerify)) {
    status.state = Describe(delivery, *of_live, status);
  }
  if (status.errors.empty()) status.state = StateOnTheWay(delivery);

  status.written = record.live ? record.live->generation : 0;
  status.acknowledged = std::min(progress.acknowledged, status.written);
  status.evidence = EvidenceOf(delivery);
  status.has_files = HasFiles(delivery, status);
  status.has_newest = LiveIsInPlace(delivery) && IsLive(record, progress.offer->wanted) &&
                      !progress.offer->out_of_reach;
  status.placing = IsPlacing(delivery);
  status.will_restart =
      status.will_restart && !obstacle && !(status.restart && status.restart->given_up);
  AddFinding(delivery, status);
  return status;
}

}  // namespace hotconf::delivery
