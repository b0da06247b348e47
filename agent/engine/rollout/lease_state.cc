#include "agent/engine/rollout/lease_state.h"

#include <algorithm>

namespace hotconf::rollout {

const halt::Halt* LeaseState::HaltOf(std::string_view digest) const {
  const auto found = std::ranges::find(halts, digest, &halt::Halt::digest);
  return found != halts.end() ? &*found : nullptr;
}

const Trial* LeaseState::TrialOf(std::string_view digest) const {
  const auto found = std::ranges::find(trials, digest, &Trial::digest);
  return found != trials.end() ? &*found : nullptr;
}

Trial* LeaseState::TrialOf(std::string_view digest) {
  const auto found = std::ranges::find(trials, digest, &Trial::digest);
  return found != trials.end() ? &*found : nullptr;
}

const GoodContent* LeaseState::LastGood() const {
  const auto found = std::find_if(good.rbegin(), good.rend(), [this](const GoodContent& content) {
    return HaltOf(content.digest) == nullptr &&
           (content.passed || TrialOf(content.digest) == nullptr);
  });
  return found != good.rend() ? &*found : nullptr;
}

void LeaseState::Halt(const halt::Halt& halt) {
  if (HaltOf(halt.digest) == nullptr) halts.push_back(halt);
  std::erase(joint, halt.digest);
  if (promoted == halt.digest) promoted.clear();
}

void LeaseState::Lift(const std::string& digest) {
  std::erase_if(halts, [&](const halt::Halt& halt) { return halt.digest == digest; });
  std::erase(joint, digest);
  if (Trial* trial = TrialOf(digest)) trial->doubted_by.clear();
}

void LeaseState::Promote(const std::string& digest) {
  Lift(digest);
  promoted = digest;
  if (undo && undo->from == digest) undo.reset();
}

void LeaseState::SetPaused(bool pause, WallTime now) {
  constexpr size_t kPausesKept = 8;
  if (pause == paused()) return;
  if (pause) {
    pauses.push_back({now});
  } else {
    pauses.back().to = now;
  }
  if (pauses.size() > kPausesKept) pauses.erase(pauses.begin());
}

void LeaseState::StartUndo(const Undo& wanted, WallTime now) {
  undo = wanted;
  const auto target = std::ranges::find(good, wanted.to, &GoodContent::digest);
  std::rotate(target, target + 1, good.end());
  good.back().since = now;
  good.back().passed = true;
  std::erase_if(trials, [&](const Trial& trial) { return trial.digest == wanted.from; });
  promoted.clear();
}

void LeaseState::Recall(const LeaseState& earlier) {
  for (const halt::Halt& halt : earlier.halts) {
    if (HaltOf(halt.digest) != nullptr || promoted == halt.digest) continue;
    halts.push_back(halt);
    if (std::ranges::count(earlier.joint, halt.digest) > 0) joint.push_back(halt.digest);
  }
  if (promoted.empty() && HaltOf(earlier.promoted) == nullptr) promoted = earlier.promoted;
  if (good.empty() || (!earlier.good.empty() && earlier.good.size() > good.size())) {
    good = earlier.good;
  }
  for (const Trial& trial : earlier.trials) {
    const bool over = !good.empty() && good.back().passed && trial.since <= good.back().since;
    if (!over && TrialOf(trial.digest) == nullptr) trials.push_back(trial);
  }
  if (pauses.empty()) pauses = earlier.pauses;
  if (!undo && earlier.undo && earlier.undo->from != promoted) undo = earlier.undo;
}

}  // namespace hotconf::rollout
