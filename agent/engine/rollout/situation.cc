#include "agent/engine/rollout/situation.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace hotconf::rollout {
namespace {

using Leave = Decision::Leave;
using State = RolloutStatus::State;

Situation::Gate Open() { return {Leave::kYes, State::kDue}; }

Situation::Gate Shut(State state, std::string note) { return {Leave::kNo, state, std::move(note)}; }

}  // namespace

Situation::Gate Situation::GateOfNewest() {
  if (std::optional<Gate> gate = GateBeforeWaves()) return *std::move(gate);
  if (!facts_.wave) return Shut(State::kBlocked, "a change waits until the Node can be read");
  return GateOfWave(*facts_.wave);
}

std::optional<Situation::Gate> Situation::GateBeforeWaves() {
  const std::string& newest = facts_.newest;
  const halt::Halt* halt = HaltOf(newest) != nullptr ? HaltOf(newest) : HaltOfTwin();
  if (halt != nullptr) return Shut(State::kHalted, "a change is " + halt->ToString());
  if (IsUndone()) {
    return Shut(State::kUndone, "a change is undone, until the source changes or it is promoted");
  }
  if (NewestHasFailed()) {
    return Shut(State::kFailed, "a change has failed here: " + record_.failure.value().reason);
  }
  if (IsReturn(newest)) return Open();
  if (!readable()) return Shut(State::kBlocked, "a change waits until the Lease can be read");
  if (lease_.promoted == newest || record_.retrying == newest) return Open();
  if (const GoodContent* good = lease_.LastGood(); good != nullptr && good->digest == newest) {
    if (good->passed || Stranded() || record_.taken.digest.empty()) return Open();
  }
  if (lease_.paused()) return Shut(State::kWaiting, "a change waits for `hotconf rollout resume`");
  return std::nullopt;
}

Situation::Gate Situation::GateOfWave(size_t wave) {
  const Trial* trial = lease_.TrialOf(facts_.newest);
  const bool own = trial != nullptr &&
                   (trial->begun_by == facts_.node ||
                    (trial->doubted_by == facts_.node && (wave == 0 || !trial->passes.empty())));
  const bool has_nothing = record_.taken.digest.empty();
  const bool needs_pass =
      wave > 0 && facts_.schedule.waves[wave].verified > 0 && !facts_.outputs.empty();
  const Duration after = facts_.schedule.waves[wave].after;
  // With nothing to lose, a node waits only for proof.
  const bool proven = needs_pass && HasPasses(NewestAndTwins(), wave);
  const bool hurried = (has_nothing || Stranded()) && (proven || !needs_pass || !has_nothing);
  WallTime due = hurried ? record_.newest.seen : DueTime(record_.newest.seen, after);
  // The first wave has nobody to hear from.
  if (wave > 0 || after > Duration::zero()) due = std::max(due, memory_.trusted_from);
  if (!own && !HasCome(due)) {
    return {
        .note = fmt::format("a change waits for wave {}, due at {}", wave + 1, FormatTime(due, 0)),
        .due = due};
  }
  if (own) return Open();
  if (wave > 0 && trial != nullptr && !trial->doubted_by.empty()) {
    return {.note = fmt::format("a change waits until {}, where it has failed, halts or passes it; "
                                "`hotconf rollout promote` or `halt` ends that",
                                trial->doubted_by),
            .overdue = true};
  }
  if (needs_pass) return proven ? Open() : GateOfPasses(wave, due);
  // Nobody is to take this node's place unless it has not begun.
  const bool announces = wave == 0 && facts_.schedule.needs_passes() && !facts_.outputs.empty() &&
                         facts_.can_write && facts_.in_force && trial == nullptr;
  if (!announces) return Open();
  return {.leave = Leave::kIfFilesStay, .state = State::kDue, .begins = ChangesFiles()};
}

Situation::Gate Situation::GateOfPasses(size_t wave, WallTime due) {
  const Trial* trial = lease_.TrialOf(facts_.newest);
  Gate gate{.leave = Leave::kIfFilesStay};
  if (facts_.effect && !facts_.effect->valid) gate.state = State::kDue;
  if (trial == nullptr) {
    gate.begins = ChangesFiles() && !facts_.waits_for_another && HasCome(due + stagger());
    gate.note = "a change waits for a node to go first, as none of an earlier wave has";
  } else {
    gate.note = fmt::format(
        "a change waits for passes in an earlier wave, and has {} of {}; {} began on it. A pass, a "
        "halt, another edit or `hotconf rollout promote` ends that",
        CountPasses(NewestAndTwins(), wave), facts_.schedule.waves[wave].verified, trial->begun_by);
  }
  gate.overdue = ChangesFiles() && HasCome(due + proving_time() + std::chrono::seconds(2));
  return gate;
}

const halt::Halt* Situation::HaltOf(const std::string& digest) const {
  const halt::Halt* halt = lease_.HaltOf(digest);
  if (halt == nullptr && digest == facts_.newest && lease_.promoted != digest &&
      !facts_.newest_in_v1.empty()) {
    return lease_.HaltOf(facts_.newest_in_v1);
  }
  return record_.retrying == digest ? nullptr : halt;
}

const halt::Halt* Situation::HaltOfTwin() const {
  if (lease_.promoted == facts_.newest) return nullptr;
  for (const std::string& twin : record_.newest.twins) {
    const halt::Halt* halt = lease_.HaltOf(twin);
    if (halt != nullptr && halt->node == facts_.node &&
        std::ranges::count(lease_.joint, twin) == 0) {
      return halt;
    }
  }
  return nullptr;
}

bool Situation::MustGiveBack() const {
  const std::string& taken = record_.taken.digest;
  if (IsUndone()) return taken != lease_.undo.value().to;
  const std::optional<Failure>& failure = record_.failure;
  return HaltOf(taken) != nullptr ||
         (failure && failure->digest == taken && failure->stage != Failure::Stage::kToBeRetried);
}

bool Situation::IsReturn(const std::string& digest) const {
  return (!record_.taken.finished || MustGiveBack()) &&
         std::ranges::count(record_.earlier, digest, &Taken::digest) > 0;
}

bool Situation::HasPasses(const std::vector<std::string>& digests, size_t wave) const {
  return wave == 0 || CountPasses(digests, wave) >= facts_.schedule.waves[wave].verified;
}

size_t Situation::CountPasses(const std::vector<std::string>& digests, size_t wave) const {
  std::set<std::string_view> nodes;
  for (const std::string& digest : digests) {
    const Trial* trial = lease_.TrialOf(digest);
    if (trial == nullptr || lease_.HaltOf(digest) != nullptr || !trial->doubted_by.empty())
      continue;
    for (const Pass& pass : trial->passes) {
      if (pass.wave < wave) nodes.insert(pass.node);
    }
  }
  return nodes.size();
}

WallTime Situation::DueTime(WallTime seen, Duration after) const {
  WallTime due = seen + after;
  for (const Pause& pause : lease_.pauses) {
    if (pause.to && *pause.to > seen && pause.from <= due)
      due += *pause.to - std::max(pause.from, seen);
  }
  return due;
}

Duration Situation::proving_time() const {
  Duration longest{};
  for (const OutputFinding& output : facts_.outputs)
    longest = std::max(longest, output.proving_time);
  return longest;
}

Duration Situation::stagger() const {
  return PercentileOf(facts_.node) * std::chrono::milliseconds(10);
}

bool Situation::HasCome(WallTime time) {
  if (time > facts_.now) wake_ = std::min(time, wake_.value_or(time));
  return time <= facts_.now;
}

std::vector<std::string> Situation::NewestAndTwins() const {
  std::vector<std::string> digests = record_.newest.twins;
  digests.insert(digests.begin(), facts_.newest);
  return digests;
}

bool Situation::NewestHasFailed() const {
  const std::optional<Failure>& failure = record_.failure;
  return failure && failure->stage != Failure::Stage::kToBeRetried &&
         std::ranges::count(NewestAndTwins(), failure->digest) > 0;
}

// Where there is nothing to compare with, they are taken to.
bool Situation::ChangesFiles() const {
  return facts_.effect ? !facts_.effect->outputs.empty() : !facts_.in_force;
}

bool Situation::Stranded() const {
  return (memory_.troubled || MustGiveBack()) && !record_.taken.settled && record_.earlier.empty();
}

}  // namespace hotconf::rollout
