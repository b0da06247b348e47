#include <algorithm>
#include <cstdint>

#include "agent/engine/rollout/situation.h"

namespace hotconf::rollout {
namespace {

constexpr size_t kTrialsKept = 8;
// Time for a stand-in to claim content, before it counts as having changed no node's files.
constexpr Duration kClaimTime = std::chrono::seconds(3);
constexpr Duration kFreshNews = std::chrono::minutes(1);

class Amender {
 public:
  Amender(LeaseState& stored, const Node& node, const Facts& facts)
      : stored_(stored),
        node_(node),
        record_(node.record),
        taken_(node.record.taken),
        facts_(facts),
        situation_(node, facts, stored) {}

  std::optional<WallTime> Run() && {
    if (const std::optional<WallTime>& lost = node_.memory.lost_since) {
      if (situation_.HasCome(*lost + situation_.stagger())) stored_.Recall(record_.lease);
      return situation_.wake();
    }
    // What has been decided on one Lease is not for another.
    if (!record_.lease.uid.empty() && stored_.uid != record_.lease.uid) return std::nullopt;
    Blame();
    ForgetWhatHasPassed();
    Begin();
    Vouch();
    Finish();
    return situation_.wake();
  }

 private:
  void Blame() {
    const std::optional<Failure>& failure = record_.failure;
    const bool overruled =
        failure && stored_.promoted == failure->digest && node_.memory.promotion != failure->digest;
    if (failure && !overruled && failure->stage == Failure::Stage::kHaltOwed) {
      const bool first = stored_.HaltOf(failure->digest) == nullptr;
      const bool was_joint = std::ranges::count(stored_.joint, failure->digest) > 0;
      stored_.Halt({facts_.source, failure->digest, facts_.node, failure->reason, facts_.now});
      if (failure->joint && (first || was_joint)) stored_.joint.push_back(failure->digest);
    } else if (failure && !overruled && stored_.HaltOf(failure->digest) == nullptr) {
      const std::string& doubted = situation_.NewestHasFailed() ? facts_.newest : failure->digest;
      std::string& doubter = TrialFor(doubted).doubted_by;
      if (doubter.empty()) doubter = facts_.node;
    }
    // The same files or bytes under another digest.
    const halt::Halt* like = situation_.HaltOf(facts_.newest);
    if (like == nullptr && taken_.digest != facts_.newest) like = situation_.HaltOfTwin();
    if (like != nullptr && like->digest != facts_.newest) {
      halt::Halt same = *like;
      same.digest = facts_.newest;
      stored_.Halt(same);
    }
  }

  // A node whose view of the source lags must not do this, so it takes having seen the change.
  void ForgetWhatHasPassed() {
    const std::string& before = record_.newest.before;
    if (before.empty() || facts_.now > record_.newest.seen + kFreshNews) return;
    if (stored_.undo && stored_.undo->from == before && !stored_.good.empty() &&
        stored_.good.back().since < record_.newest.seen) {
      stored_.undo.reset();
    }
    if (stored_.promoted == before && record_.lease.promoted == before) stored_.promoted.clear();
    const GoodContent* good = stored_.LastGood();
    if (good == nullptr || good->digest != facts_.newest || record_.failure) return;
    std::erase_if(stored_.trials, [&](const Trial& trial) {
      return trial.digest == before && trial.begun_by == facts_.node &&
             trial.since < record_.newest.seen;
    });
  }

  void Begin() {
    const GoodContent* good = stored_.LastGood();
    const bool over = good != nullptr && good->digest == facts_.newest && good->passed;
    if (facts_.newest.empty() || facts_.outputs.empty() || over) return;
    if (taken_.digest != facts_.newest) {
      if (situation_.GateOfNewest().begins) TrialFor(facts_.newest);
    } else if (taken_.on_trial() && facts_.in_force && facts_.schedule.needs_passes() &&
               !situation_.MustGiveBack()) {
      TrialFor(taken_.digest);
    }
  }

  void Vouch() {
    if (!taken_.settled || situation_.MustGiveBack()) return;
    const halt::Halt* halt = stored_.HaltOf(taken_.digest);
    if (halt != nullptr && halt->node == facts_.node &&
        std::ranges::count(stored_.joint, taken_.digest) > 0) {
      stored_.Lift(taken_.digest);
    }
    Trial* own = stored_.TrialOf(taken_.digest);
    if (own != nullptr && own->doubted_by == facts_.node) own->doubted_by.clear();
    // If it has changed no files here after all, another node must go first.
    const bool idle = taken_.proves != taken_.digest || (taken_.outputs && taken_.outputs->empty());
    if (idle && own != nullptr && own->begun_by == facts_.node && own->passes.empty() &&
        own->doubted_by.empty()) {
      std::erase(stored_.trials, Trial(*own));
    }
    Trial* trial = stored_.TrialOf(taken_.proves);
    if (trial == nullptr) return;
    if (!taken_.passed || std::ranges::count(trial->passes, facts_.node, &Pass::node) > 0) return;
    const size_t wave = trial->begun_by == facts_.node ? 0 : facts_.wave.value_or(SIZE_MAX - 1);
    for (size_t later = wave + 1; later < facts_.schedule.waves.size(); ++later) {
      if (situation_.HasPasses({trial->digest}, later)) continue;
      trial->passes.push_back({facts_.node, wave});
      return;
    }
  }

  void Finish() {
    const bool promoted = stored_.promoted == taken_.digest;
    if (!taken_.settled || !(taken_.finished || promoted) || situation_.MustGiveBack() ||
        stored_.HaltOf(taken_.digest) != nullptr) {
      return;
    }
    const Trial* trial = stored_.TrialOf(taken_.digest);
    const bool passed = promoted || (taken_.passed && taken_.proves == taken_.digest) ||
                        (trial != nullptr && !trial->passes.empty());
    std::vector<GoodContent>& good = stored_.good;
    if (trial != nullptr && !trial->doubted_by.empty()) return;
    if (!good.empty() && good.back().digest == taken_.digest) {
      if (trial == nullptr || !passed || !HasAllPasses()) return;
      good.back().passed = true;
    } else if (good.empty() || (good.back().since < taken_.seen && IsTimeToFinish(trial, passed))) {
      std::erase_if(good, [&](const GoodContent& old) { return old.digest == taken_.digest; });
      good.push_back({taken_.digest, taken_.seen, passed, facts_.revision, facts_.node});
      const auto kept = static_cast<std::ptrdiff_t>(std::max<size_t>(facts_.revisions, 2));
      if (std::ssize(good) > kept) good.erase(good.begin(), good.end() - kept);
    } else {
      return;
    }
    if (!passed) return;
    const WallTime since = trial != nullptr ? trial->since : taken_.seen;
    std::erase_if(stored_.trials, [since](const Trial& old) { return old.since <= since; });
  }

  bool HasAllPasses() const {
    return stored_.promoted == taken_.digest ||
           situation_.HasPasses({taken_.digest}, facts_.schedule.waves.size() - 1);
  }

  bool IsTimeToFinish(const Trial* trial, bool passed) {
    if (trial != nullptr && !HasAllPasses()) return false;
    const bool first = trial != nullptr && trial->begun_by == facts_.node;
    const bool promoted = stored_.promoted == taken_.digest;
    WallTime time =
        promoted ? taken_.seen : situation_.DueTime(taken_.seen, facts_.schedule.length());
    if (!passed && facts_.schedule.needs_passes() && !facts_.outputs.empty()) time += kClaimTime;
    return situation_.HasCome(first ? time : time + situation_.stagger());
  }

  Trial& TrialFor(const std::string& digest) {
    if (Trial* trial = stored_.TrialOf(digest)) return *trial;
    if (stored_.trials.size() >= kTrialsKept) stored_.trials.erase(stored_.trials.begin());
    const WallTime since = digest == taken_.digest ? taken_.seen : record_.newest.seen;
    return stored_.trials.emplace_back(Trial{digest, since, facts_.node});
  }

  LeaseState& stored_;
  const Node& node_;
  const Record& record_;
  const Taken& taken_;
  const Facts& facts_;
  Situation situation_;
};

}  // namespace

std::optional<WallTime> AmendAndWake(LeaseState& stored, const Node& node, const Facts& facts) {
  return Amender(stored, node, facts).Run();
}

void Amend(LeaseState& stored, const Node& node, const Facts& facts) {
  AmendAndWake(stored, node, facts);
}

}  // namespace hotconf::rollout
