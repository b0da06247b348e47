#include <algorithm>
#include <random>
#include <utility>

#include "agent/roles/outputs/delivery/facts.h"
#include "agent/roles/outputs/delivery/transition.h"

namespace hotconf::delivery {
namespace {

// A record of format 1 tells of undone restart-only values only by the content that had them.
std::optional<Suspect> UnheldSuspect(const Record& record, const Offer& offer) {
  const Rejection* rejection = RejectionOf(record, offer.wanted.id);
  if (rejection == nullptr || rejection->gate != Gate::kVerify || rejection->generation != 0 ||
      offer.held || !offer.wanted.stamps || !record.fallback ||
      record.fallback->stamps == offer.wanted.stamps) {
    return std::nullopt;
  }
  return Suspect{*offer.wanted.stamps, rejection->reason, /*proven=*/true};
}

}  // namespace

std::vector<Notice> Apply(Delivery& delivery, const Event& event, TimePoint now) {
  return Transition(delivery, now).Run(event);
}

std::vector<Notice> Transition::Run(const Event& event) && {
  std::visit([this](const auto& fact) { On(fact); }, event);
  // The jobs of one Next() must all start from the state that they were planned in.
  if (progress_.offer && !std::holds_alternative<Started>(event)) Settle();
  return std::move(notices_);
}

void Transition::On(const Offer& offer) {
  const bool other = progress_.offer && progress_.offer->wanted.id != offer.wanted.id;
  if (other) {
    progress_.setbacks.at(static_cast<size_t>(Purpose::kDeliver)) = {};
    if (!settings_.folder) progress_.fresh = false;
    progress_.repeated = false;
  }
  if (std::exchange(record_.out_of_reach, offer.out_of_reach) && !offer.out_of_reach) JudgeAfresh();
  progress_.offer = offer;
  if (settings_.restart && record_.missing != Record::Missing::kAbsent) {
    const Stamps& first = (offer.held ? *offer.held : offer.wanted).stamps.value();
    record_.running.insert(first.begin(), first.end());
    if (record_.fallback && record_.fallback->stamps) {
      record_.fallback->stamps->insert(first.begin(), first.end());
    }
    if (std::exchange(record_.missing, Record::Missing::kAbsent) == Record::Missing::kUnknown) {
      for (auto& [key, stamp] : record_.running) stamp.clear();
    }
  }
  if (record_.fallback && !record_.fallback->stamps) record_.fallback->stamps = record_.running;
  if (!IsSuspect(delivery_)) record_.suspect = UnheldSuspect(record_, offer);
  if (offer.held && offer.held->id != offer.wanted.id) AdoptOffered(*offer.held);
  AdoptOffered(offer.wanted);
  if (settings_.folder) return;
  const bool live = IsLive(record_, offer.wanted);
  progress_.in_place = live ? InPlace::kLive : InPlace::kCandidate;
  if (!live && !progress_.fresh) record_.exposed = true;
}

// Where the offer has files that are known already, they take its generation and the rest.
void Transition::AdoptOffered(const Version& offered) {
  // Restart-only values that change no file are no reason to restart.
  if (settings_.restart && IsLive(record_, offered) &&
      record_.live.value().stamps == record_.running) {
    record_.running = offered.stamps.value();
  }
  // No probe so far has looked for a mark that was not known.
  if (IsLive(record_, offered) && record_.live.value().mark != offered.mark) {
    Cancel(Task::kProbe);
    progress_.probing = {};
  }
  for (Version* known :
       {record_.live ? &*record_.live : nullptr, record_.fallback ? &*record_.fallback : nullptr,
        progress_.change ? &progress_.change->to : nullptr}) {
    if (known == nullptr || known->id != offered.id) continue;
    known->generation = offered.generation;
    known->mark = offered.mark;
    known->stamps = offered.stamps;
    known->filled = offered.filled;
    known->watched = offered.watched;
    known->damaged = false;
  }
}

void Transition::On(const Disturbed&) {
  if (!progress_.glance_at) progress_.glance_at = now_ + settings_.pace.repair_after;
}

void Transition::On(const Retry&) {
  progress_.retry_asked = !progress_.looked;
  // One that is still in place is on its way out first.
  std::erase_if(record_.rejections, [this](const Rejection& rejection) {
    return rejection.gate == Gate::kCheck || !record_.live || record_.live->id != rejection.id;
  });
  // The rest of the content still goes ahead of them.
  if (record_.suspect) record_.suspect->proven = false;
  if (progress_.change) progress_.change->recheck = false;
  progress_.unconfirmed = settings_.folder;
  for (Attempts& setback : progress_.setbacks) setback = {};
  for (Call& call : progress_.calls) call.attempts = {};
  progress_.restart.attempts = {};
  progress_.release = {};
  if (progress_.probing.stage == Probing::Stage::kPassed) {
    Cancel(Task::kProbe);
    OpenWindow(Probing::Stage::kWindow);
    progress_.probing.due = now_;
  }
}

void Transition::On(const Stop&) { progress_.stopping = true; }

void Transition::On(const Started& started) {
  const Job& job = started.job;
  progress_.last_job = job.id;
  progress_.running.push_back({job, now_});
  if (job.task == Task::kSave) progress_.saved = record_;
  if (job.task == Task::kCall) progress_.calls[job.target].outdated = false;
  if (job.task == Task::kRestart) progress_.restart.outdated = false;
  if (job.task == Task::kSweep) progress_.sweep_at.reset();
  if (!progress_.change && (job.task == Task::kStage || job.task == Task::kCheckInPlace)) {
    BeginChange(job);
  }
}

void Transition::On(const Finished& finished) {
  const auto found = std::ranges::find_if(
      progress_.running, [&](const auto& running) { return running.job.id == finished.job; });
  if (found == progress_.running.end()) return;
  const Progress::Running running = std::move(*found);
  progress_.running.erase(found);

  const auto* failed = std::get_if<Failed>(&finished.result);
  switch (running.job.task) {
    case Task::kCall:
    case Task::kRestart:
      return OnCalled(running, failed != nullptr ? Answered{false, false, failed->error}
                                                 : std::get<Answered>(finished.result));
    case Task::kProbe:
      if (failed != nullptr) return OnProbeNotMade(*failed);
      return OnProbed(std::get<Answered>(finished.result));
    case Task::kSave:  // One that failed has left no record to be believed.
      progress_.stored = progress_.saved;
      return;
    case Task::kRelease:  // It is over when an offer comes without the holds.
      return Postpone(progress_.release, failed != nullptr ? failed->error : "",
                      std::chrono::milliseconds(100), std::chrono::minutes(1));
    default:
      return OnFilesResult(running.job, finished);
  }
}

void Transition::Settle() {
  DropUnwantedChange();
  const bool at_rest = !progress_.change && progress_.in_place == InPlace::kLive;
  if (at_rest) record_.swap.reset();
  // Without `verify`, the way back is needed only until sound files are in place.
  if (at_rest && !settings_.verify && !(record_.live && record_.live->damaged)) {
    record_.fallback.reset();
  }
  bool hindered = false;
  for (size_t index = 0; index < kPurposes; ++index) {
    Attempts& setback = progress_.setbacks.at(index);
    if (!OwedFrom(delivery_, static_cast<Purpose>(index))) setback = {};
    hindered = hindered || setback.failures > 0;
  }
  if (!OwedFrom(delivery_, Purpose::kRepair)) progress_.unconfirmed = false;
  const bool to_come = !Obstacle(delivery_) && OwedFrom(delivery_, Purpose::kDeliver);
  if (hindered || !(to_come || progress_.unconfirmed)) progress_.starting = false;
  SettleProgram();
  if (ReadsOtherFiles(delivery_)) record_.exposed = true;
  SettleReview();
  SettleRejections();
}

void Transition::SettleRejections() {
  const Offer& offer = progress_.offer.value();
  for (Rejection& rejection : record_.rejections) {
    if (rejection.reported) continue;
    const bool live = record_.live && record_.live->id == rejection.id;
    Notice::Kind kind = Notice::Kind::kRefused;
    if (rejection.gate == Gate::kVerify) {
      if (live || !ProgramIsTold(delivery_)) continue;
      const Probing& probing = progress_.probing;
      const bool judged = probing.failed || probing.stage == Probing::Stage::kPassed;
      if (WatchedFilesMayDiffer(delivery_) && !judged) continue;
      kind = WatchedFilesMayHarm(delivery_) ? Notice::Kind::kLeftInPlace : Notice::Kind::kUndone;
    } else if (settings_.folder && live) {
      kind = Notice::Kind::kLeftInPlace;
    } else if (settings_.folder && progress_.in_place != InPlace::kLive) {
      continue;
    }
    rejection.reported = true;
    notices_.push_back({kind, rejection.generation, rejection.reason});
  }
  // Content that comes again after other content has been asked for anew.
  std::erase_if(record_.rejections, [&](const Rejection& rejection) {
    return rejection.reported && rejection.id != offer.wanted.id &&
           !(offer.held && rejection.id == offer.held->id) &&
           !(record_.live && rejection.id == record_.live->id);
  });
}

void Transition::Cancel(Task task) {
  std::erase_if(progress_.running,
                [task](const auto& running) { return running.job.task == task; });
}

void Transition::Postpone(Attempts& attempts, std::string error, Duration first,
                          Duration longest) const {
  Duration step = std::min(first, longest);
  for (int64_t count = 0; count < attempts.failures && step < longest; ++count) {
    step = std::min(2 * step, longest);
  }
  const uint64_t share = std::mt19937_64(settings_.seed + progress_.last_job)() % 1024;
  attempts = {attempts.failures + 1, now_ + step - step / 2048 * static_cast<int64_t>(share),
              std::move(error)};
}

}  // namespace hotconf::delivery
