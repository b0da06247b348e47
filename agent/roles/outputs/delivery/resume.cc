#include <algorithm>
#include <utility>

#include "agent/roles/outputs/delivery/facts.h"
#include "agent/roles/outputs/delivery/transition.h"

namespace hotconf::delivery {
namespace {

// Whether `found` on the disk is `known` from the record. One of format 1 has only its id.
bool Recognise(Version& known, const Version& found) {
  if (known.fingerprint.empty() && known.id == found.id) known.fingerprint = found.fingerprint;
  return known.fingerprint == found.fingerprint;
}

}  // namespace

void Transition::Resume(const Looked& looked) {
  record_ = looked.record;
  if (looked.stored) progress_.saved = progress_.stored = record_;
  progress_.looked = true;
  const bool lost = std::exchange(record_.lost, false);
  if (lost) record_.missing = Record::Missing::kUnknown;
  progress_.fresh =
      !record_.live && !record_.exposed && !lost && (!looked.found || looked.found->id.empty());
  progress_.unconfirmed = settings_.folder;
  progress_.recheck_at = now_;
  SweepBy(now_);
  record_.exposed = record_.exposed || progress_.diverged;

  if (std::exchange(record_.check, settings_.check) != settings_.check) {
    std::erase_if(record_.rejections,
                  [](const Rejection& rejection) { return rejection.gate == Gate::kCheck; });
  }
  if (!settings_.verify || !settings_.folder) {
    std::erase_if(record_.rejections,
                  [](const Rejection& rejection) { return rejection.gate == Gate::kVerify; });
    record_.suspect.reset();
  }
  if (!settings_.verify) record_.on_trial = false;
  if (!settings_.restart) {
    record_.running.clear();
    record_.missing = Record::Missing::kAsOffered;
  }
  ResumeTargets(lost);
  ResumeFallback(looked);
  if (looked.found) {
    // Without its record, there is no telling that the last swap has been checked.
    if (lost && settings_.checks() && record_.fallback && !looked.found->id.empty() &&
        record_.fallback->fingerprint != looked.found->fingerprint) {
      record_.swap = {*looked.found};
    }
    ResumeFiles(*looked.found);
  } else {
    record_.swap.reset();
  }
  progress_.probing.brief = record_.live && record_.live->verified && !record_.on_trial;
  if (progress_.retry_asked) On(Retry{});
}

// A target that the record does not know takes over what was owed to any other.
void Transition::ResumeTargets(bool record_lost) {
  const std::map<std::string, Told> earlier = std::exchange(record_.told, {});
  const bool debts = record_lost || std::ranges::any_of(earlier, [](const auto& target) {
                       return target.second == Told::kOwed;
                     });
  for (const CallSettings& target : settings_.notify) {
    const auto known = earlier.find(target.id);
    const Told unknown = target.on_start || debts ? Told::kOwed : Told::kSpared;
    record_.told[target.id] = known != earlier.end() ? known->second : unknown;
  }
}

// There is a way back only where its files are.
void Transition::ResumeFallback(const Looked& looked) {
  std::optional<Version>& fallback = record_.fallback;
  progress_.kept = looked.kept;
  const bool in_copy = fallback && looked.kept && Recognise(*fallback, *looked.kept);
  const bool in_place = fallback && looked.found && Recognise(*fallback, *looked.found);
  if (!in_copy && !in_place) fallback = looked.kept;
}

void Transition::ResumeFiles(const Version& found) {
  std::optional<Version>& live = record_.live;
  const std::optional<Swap> swap = record_.swap;
  if (live && Recognise(*live, found)) {
    if (swap) record_.exposed = true;
    return;
  }
  if (swap && swap->to.fingerprint == found.fingerprint) {
    // Calls may have been made for it, and the live files are at hand only if they were kept.
    Announce();
    progress_.change = {.to = swap->to,
                        .step = Step::kCheckInPlace,
                        .recheck = RejectionOf(record_, swap->to.id) != nullptr,
                        .finishes = true,
                        .healthy_before = swap->healthy_before};
    progress_.in_place = InPlace::kCandidate;
    if (!settings_.checks() || !record_.fallback || IsChecked(delivery_, swap->to)) return Commit();
    if (!live || live->fingerprint != record_.fallback->fingerprint) live = record_.fallback;
    return;
  }
  const bool expected = live.has_value();
  if (record_.fallback && record_.fallback->fingerprint == found.fingerprint) {
    live = record_.fallback;
  } else {
    live = found;
    // Where each swap is recorded beforehand, hotconf did not leave them so.
    live->damaged = found.id.empty() || (expected && settings_.gated());
  }
  if (swap && swap->healthy_before) record_.on_trial = true;
  if (expected) Announce();
}

}  // namespace hotconf::delivery
