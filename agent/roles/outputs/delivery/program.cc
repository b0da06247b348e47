#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/roles/outputs/delivery/facts.h"
#include "agent/roles/outputs/delivery/transition.h"
#include "base/document/scalars.h"

namespace hotconf::delivery {
namespace {

constexpr int kMaxDoublings = 4;

}  // namespace

void Transition::Announce() {
  for (auto& [target, told] : record_.told) told = Told::kOwed;
  for (Call& call : progress_.calls) {
    call.attempts = {.error = std::move(call.attempts.error)};
    call.outdated = true;
  }
  record_.exposed = false;
  Cancel(Task::kProbe);
  progress_.probing = {};

  const bool was_quiet = now_ >= std::exchange(progress_.quiet_at, now_ + settings_.pace.quiet);
  if ((was_quiet && settings_.pace.eager) || progress_.starting) return;
  if (now_ >= progress_.gather_until) progress_.gather_limit = now_ + settings_.pace.max_delay;
  progress_.gather_until = std::min(progress_.quiet_at, progress_.gather_limit);
}

void Transition::OnCalled(const Progress::Running& running, const Answered& answer) {
  const Job& job = running.job;
  const bool restart = job.task == Task::kRestart;
  Call& call = restart ? progress_.restart : progress_.calls[job.target];
  const CallSettings& settings = restart ? settings_.restart.value() : settings_.notify[job.target];
  progress_.called_until = now_;
  // A reload that is always cut off would never end.
  const Duration took = now_ - running.since;
  if (!answer.ok && took >= job.timeout * 9 / 10) {
    call.doublings = std::min(call.doublings + 1, kMaxDoublings);
  } else if (answer.ok && took < settings.timeout) {
    call.doublings = 0;
  }
  const Version& version = job.version.value();
  call.refused = !answer.ok && answer.reached;
  if (!answer.ok) {
    // What became owed during the call has had no attempt yet.
    if (call.outdated) {
      call.attempts.error = answer.error;
      return;
    }
    Postpone(call.attempts, answer.error, settings.first_retry, settings.longest_retry);
    call.attempts.not_before = std::max(call.attempts.not_before, now_ + answer.pause);
    if (!restart && GivenUp(call, settings)) {
      notices_.push_back({.kind = Notice::Kind::kAbandoned, .target = job.target});
    }
    return;
  }
  call.attempts = {};
  call.accepted_generation = version.generation;
  if (call.outdated) return;
  if (restart) {
    record_.running = version.stamps.value();
    record_.restarted = true;
    const Offer& offer = progress_.offer.value();
    const bool other_values = offer.out_of_reach || (WatchedFilesDiffer(delivery_) &&
                                                     version.stamps != offer.wanted.stamps);
    if (offer.watches_restart_key && other_values) record_.running.emplace(kOtherWatched, "");
  } else {
    record_.told[settings.id] = Told::kAccepted;
  }
}

void Transition::OnProbed(const Answered& answer) {
  using Stage = Probing::Stage;
  const VerifySettings& verify = settings_.verify.value();
  Probing& probing = progress_.probing;
  probing.due = now_ + verify.interval;
  probing.last_failure = answer.error;
  probing.reached = answer.reached;
  if (std::exchange(probing.not_made, false) || answer.ok) probing.error.clear();
  NoteHealth(answer);
  if (probing.stage == Stage::kEarly) {
    if (answer.ok) probing.window.began = now_;
    return;
  }
  if (probing.stage == Stage::kPassed) {
    if (answer.ok) return PassVerify();
    OpenWindow(Stage::kWindow);
    probing.error = fmt::format("{} no longer succeeds: {}", verify.label, answer.error);
    return;
  }
  const HealthWindow::Result result = probing.window.Observe(answer.ok, now_);
  if (result == HealthWindow::Result::kPassed) PassVerify();
  if (result == HealthWindow::Result::kFailed) {
    FailVerify(probing.window.healthy_since ? "keep succeeding for " + FormatDuration(verify.hold)
                                            : "succeed within " + FormatDuration(verify.timeout));
  }
}

void Transition::NoteHealth(const Answered& answer) {
  if (answer.ok) return ForgetIllness();
  const VerifySettings& verify = settings_.verify.value();
  progress_.ill_since = progress_.ill_since.value_or(now_);
  if (now_ - *progress_.ill_since < verify.timeout) return;
  progress_.lasting_illness =
      fmt::format("{} has not succeeded for {}, and new changes keep putting off the verdict: {}",
                  verify.label, FormatDuration(verify.timeout), answer.error);
}

void Transition::ForgetIllness() {
  progress_.ill_since.reset();
  progress_.lasting_illness.clear();
}

// The time in which nobody looked counts neither for the program nor against it.
void Transition::OnProbeNotMade(const Failed& failed) {
  Probing& probing = progress_.probing;
  OpenWindow(std::min(probing.stage, Probing::Stage::kWindow));
  if (!std::exchange(probing.not_made, true)) {
    notices_.push_back({.kind = Notice::Kind::kProbeNotMade, .reason = failed.error});
  }
  probing.error = fmt::format("{} could not be tried: {}", settings_.verify->label, failed.error);
}

// The first probe waits, as a program that has just been signalled answers as it did before.
void Transition::OpenWindow(Probing::Stage stage) {
  const VerifySettings& verify = settings_.verify.value();
  Probing& probing = progress_.probing;
  probing.stage = stage;
  probing.window = {now_, verify.timeout, probing.brief ? Duration::zero() : verify.hold,
                    /*forgiving=*/progress_.restart_expected};
  probing.due = now_ + verify.interval;
  probing.last_failure.clear();
}

void Transition::PassVerify() {
  const Duration every = settings_.verify.value().every;
  progress_.probing = {.stage = Probing::Stage::kPassed,
                       .brief = true,
                       .due = every > Duration::zero() ? now_ + every : TimePoint::max()};
  Version& live = record_.live.value();
  live.verified = true;
  record_.on_trial = false;
  progress_.restart_expected = false;
  if (settings_.folder && !live.damaged) {
    // The same bytes under another id have other permissions, which the copy must get too.
    const std::optional<Version>& old = record_.fallback;
    if (old && old->id != live.id && old->fingerprint == live.fingerprint) progress_.kept.reset();
    record_.fallback = live;
  }
  if (IsSuspect(delivery_) && IsLive(record_, progress_.offer.value().wanted)) {
    record_.suspect.reset();
  }
}

void Transition::FailVerify(const std::string& how) {
  const VerifySettings& verify = settings_.verify.value();
  const Probing probing = progress_.probing;
  ForgetIllness();
  const Version& live = record_.live.value();
  std::string why = fmt::format("{} did not {}: {}", verify.label, how, probing.last_failure);
  if (const std::string& cause = progress_.restart.attempts.error; !cause.empty()) {
    why += "; the restart had failed: " + cause;
  }
  const bool guilty = LiveIsOnTrial(record_);
  if (guilty) notices_.push_back({Notice::Kind::kVerifyFailed, live.generation, why});
  if (guilty && CanRestore(delivery_)) return RejectLive(why);
  if (guilty) {
    notices_.push_back({Notice::Kind::kLeftInPlace, live.generation, why});
    progress_.harmful = live.id;
  }
  record_.on_trial = false;
  // A program that answers, but without the mark, may have missed the call.
  if (verify.uses_mark && probing.reached && probing.stage == Probing::Stage::kWindow) Announce();
  if (progress_.probing.stage != Probing::Stage::kIdle) OpenWindow(probing.stage);
  progress_.probing.error = why;
  progress_.probing.failed = true;
}

void Transition::RejectLive(const std::string& why) {
  const Version& live = record_.live.value();
  const bool restart_only = settings_.restart && live.stamps && record_.fallback &&
                            live.stamps != record_.fallback->stamps;
  Reject({live.id, live.generation, Gate::kVerify, why});
  if (const Offer& offer = progress_.offer.value();
      restart_only && offer.wanted.stamps == live.stamps) {
    const bool alone =
        offer.held && offer.held->id == record_.fallback->id && IsLive(record_, offer.wanted);
    record_.suspect = {live.stamps.value(), why, alone};
  }
  Cancel(Task::kProbe);
  progress_.probing = {};
}

// Its trial begins anew, and the gap in its service counts against no change.
void Transition::On(const Restarting&) {
  if (progress_.probing.stage != Probing::Stage::kWindow) return;
  Cancel(Task::kProbe);
  progress_.restart_expected = true;
  OpenWindow(Probing::Stage::kWindow);
}

void Transition::On(const Died& died) {
  if (!progress_.offer || !LiveIsOnTrial(record_) || !CanRestore(delivery_) ||
      RejectionOf(record_, record_.live.value().id) != nullptr) {
    return;
  }
  notices_.push_back({Notice::Kind::kVerifyFailed, record_.live.value().generation, died.how});
  RejectLive(died.how);
}

void Transition::SettleRestart() {
  if (!RestartIsOwed(delivery_)) progress_.restart.attempts = {};
  if (progress_.in_place != InPlace::kLive || progress_.diverged) progress_.restart.outdated = true;
  if (RestartIsOwed(delivery_)) {
    // From here until a restart has ended well, the program may have either value.
    const Stamps& wanted = record_.live.value().stamps.value();
    for (auto& [key, stamp] : record_.running) {
      if (!wanted.contains(key) || wanted.at(key) != stamp) stamp.clear();
    }
    for (const auto& [key, stamp] : wanted) record_.running.emplace(key, "");
  }
}

void Transition::SettleProbing() {
  using Stage = Probing::Stage;
  Probing& probing = progress_.probing;
  const Stage due = ProgramIsTold(delivery_)     ? Stage::kWindow
                    : ProgramWasTried(delivery_) ? Stage::kEarly
                                                 : Stage::kIdle;
  if (due != std::min(probing.stage, Stage::kWindow)) {
    Cancel(Task::kProbe);
    if (due != Stage::kWindow) probing.brief = false;
    OpenWindow(due);
  }
  if (probing.stage == Stage::kEarly && !probing.last_failure.empty() &&
      now_ - probing.window.began >= probing.window.timeout &&
      RunningJob(delivery_, Task::kRestart) == nullptr) {
    FailVerify("succeed within " + FormatDuration(probing.window.timeout));
  }
}

void Transition::SettleProgram() {
  using Stage = Probing::Stage;
  const Offer& offer = progress_.offer.value();
  Probing& probing = progress_.probing;
  if (!offer.held) progress_.release = {};
  SettleRestart();
  if (!MayCall(delivery_)) {
    // What the program does meanwhile may be the doing of other files.
    Cancel(Task::kProbe);
    if (probing.stage != Stage::kPassed) probing.stage = Stage::kIdle;
    return;
  }
  // After a refusal the call waits, so that nothing is announced for content that was bad.
  if (record_.exposed && !Obstacle(delivery_) && !OwedFrom(delivery_, Purpose::kDeliver) &&
      !ReadsOtherFiles(delivery_)) {
    Announce();
  }

  if (settings_.verify) SettleProbing();

  const uint64_t generation = record_.live.value().generation;
  uint64_t accepted = settings_.verify || RestartIsOwed(delivery_) ? 0 : generation;
  for (size_t target = 0; target < progress_.calls.size(); ++target) {
    if (!CallIsOwed(delivery_, target)) continue;
    accepted = std::min(accepted, progress_.calls[target].accepted_generation);
  }
  if (LiveIsAcknowledged(delivery_)) accepted = generation;
  progress_.acknowledged = std::max(std::min(progress_.acknowledged, generation), accepted);
}

}  // namespace hotconf::delivery
