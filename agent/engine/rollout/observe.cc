#include "agent/engine/rollout/observe.h"

#include <algorithm>
#include <utility>

#include "agent/engine/rollout/situation.h"

namespace hotconf::rollout {
namespace {

using Stage = Failure::Stage;

constexpr size_t kTwinsKept = 8;
// A recovery later than this, or than an output's proving time, is not the doing of going back.
constexpr Duration kShortestCureTime = std::chrono::seconds(10);

class Observer {
 public:
  Observer(Node& node, const Facts& facts)
      : record_(node.record),
        memory_(node.memory),
        taken_(node.record.taken),
        lease_(node.record.lease),
        facts_(facts),
        situation_(node, facts, node.record.lease) {}

  Observed Run() && {
    SeeLease();
    SeeNewest();
    const bool retry = SeePromotion();
    if (!retry && facts_.in_force && !facts_.pinned) SeeOutputs();
    SeeHalts();
    SeeFinish();
    return {retry, situation_.wake()};
  }

 private:
  void SeeLease() {
    if (facts_.access == Facts::Access::kReading) return;
    LeaseState seen = facts_.lease;
    const bool read = facts_.access == Facts::Access::kRead;
    const bool wiped = seen.good.empty() && !lease_.good.empty();
    const bool another = read && !lease_.uid.empty() && (seen.uid != lease_.uid || wiped);
    if (!read || another || memory_.outage) memory_.trusted_from = facts_.now + facts_.grace;
    memory_.outage = !read || another;
    if (!read) return;
    if (another) seen.Recall(lease_);
    if (another && (seen.uid.empty() || seen != facts_.lease)) {
      memory_.lost_since = memory_.lost_since.value_or(facts_.now);
      seen.uid = lease_.uid;
    } else {
      memory_.lost_since.reset();
      memory_.outage = false;
    }
    lease_ = std::move(seen);
  }

  void SeeNewest() {
    if (facts_.newest.empty()) return;
    Newest& newest = record_.newest;
    if (!facts_.newest_in_v1.empty()) Rename(facts_.newest_in_v1, facts_.newest);
    if (newest.digest != facts_.newest) {
      newest = {facts_.newest, facts_.now, newest.digest, newest.behind};
    }
    if (newest.digest == taken_.digest) {
      taken_.replaced.reset();
    } else if (!taken_.replaced) {
      taken_.replaced = newest.seen;
    }
    const bool held_off =
        situation_.HaltOf(newest.digest) != nullptr || lease_.paused() || situation_.IsUndone();
    if (newest.digest == taken_.digest || held_off) {
      newest.behind.reset();
    } else if (!newest.behind) {
      newest.behind = facts_.now;
    }
    SeeEffect();
  }

  void SeeEffect() {
    const std::optional<Effect>& effect = facts_.effect;
    if (!effect || effect->outputs.empty()) return;
    Newest& newest = record_.newest;
    if (memory_.files_of != newest.digest && memory_.files == effect->files) {
      newest.twins = memory_.twins;
      std::erase(newest.twins, newest.digest);
      newest.twins.push_back(memory_.files_of);
      if (newest.twins.size() > kTwinsKept) newest.twins.erase(newest.twins.begin());
    }
    memory_.twins = newest.twins;
    memory_.files = effect->files;
    memory_.files_of = newest.digest;
  }

  void Rename(const std::string& from, const std::string& to) {
    for (std::string* digest : {&taken_.digest, &taken_.proves, &record_.newest.digest,
                                record_.failure ? &record_.failure->digest : nullptr}) {
      if (digest != nullptr && *digest == from) *digest = to;
    }
  }

  // Returns whether the outputs are to try again.
  bool SeePromotion() {
    if (!situation_.readable()) return false;
    const std::optional<std::string> before = std::exchange(memory_.promotion, lease_.promoted);
    if (!before || *before == lease_.promoted || lease_.promoted.empty()) return false;
    if (record_.failure && record_.failure->digest == lease_.promoted) record_.failure.reset();
    return taken_.digest == lease_.promoted && memory_.troubled;
  }

  void SeeOutputs() {
    memory_.troubled = std::ranges::any_of(facts_.outputs, &OutputFinding::bad);
    std::vector<OutputFinding> own = facts_.outputs;
    std::erase_if(own, [this](const OutputFinding& finding) {
      return taken_.outputs && std::ranges::count(*taken_.outputs, finding.output) == 0;
    });
    if (record_.failure && record_.failure->stage == Stage::kSuspect) SeeCure(*record_.failure);
    if (taken_.digest.empty() || situation_.MustGiveBack()) return;
    if (std::ranges::all_of(own, &OutputFinding::delivered)) {
      taken_.settled = true;
      taken_.passed = taken_.passed || std::ranges::count(own, OutputFinding::Kind::kProven,
                                                          &OutputFinding::kind) > 0;
      if (record_.failure && record_.failure->digest == taken_.digest) record_.failure.reset();
    }
    const auto bad =
        std::ranges::find_if(own, [this](const OutputFinding& one) { return IsFailure(one); });
    if (taken_.on_trial() && bad != own.end()) Fail(*bad);
  }

  // A program that is just starting refuses calls whatever its files are. One that never comes up
  // on the content that a pod started with is given the last good content, to see if that helps.
  bool IsFailure(const OutputFinding& finding) const {
    using Kind = OutputFinding::Kind;
    return finding.kind == Kind::kRejected ||
           finding.kind == (taken_.at_start ? Kind::kUnhealthy : Kind::kHarmful);
  }

  void Fail(const OutputFinding& finding) {
    const bool again = record_.failure && record_.failure->digest == taken_.digest;
    if (again && !finding.bad()) return;
    if (again && taken_.amid_trouble) return;  // It fails with this content and without.
    record_.failure = {again ? Stage::kHaltOwed : Stage::kSuspect,
                       taken_.digest,
                       finding.reason,
                       finding.output,
                       facts_.now,
                       facts_.others_on_trial,
                       taken_.amid_trouble || !finding.bad()};
    record_.retrying.clear();
  }

  void SeeCure(Failure& failure) {
    if (taken_.digest == failure.digest) return;
    const auto output = std::ranges::find(facts_.outputs, failure.output, &OutputFinding::output);
    const Duration patience = std::max(kShortestCureTime, situation_.proving_time());
    const bool gone = output == facts_.outputs.end();
    failure.joint = failure.joint || facts_.others_on_trial;
    if (!gone && output->kind == OutputFinding::Kind::kRejected &&
        (!facts_.others_on_trial || situation_.HasCome(failure.time + patience))) {
      failure.stage = Stage::kToBeRetried;
    }
    if (!gone && !output->delivered()) return;
    failure.stage = !failure.muddled && facts_.now - failure.time <= patience ? Stage::kHaltOwed
                                                                              : Stage::kToBeRetried;
  }

  void SeeHalts() {
    if (!situation_.readable()) return;
    const auto is_joint = [this](const std::string& digest) {
      const halt::Halt* halt = lease_.HaltOf(digest);
      return halt != nullptr && halt->node == facts_.node &&
             std::ranges::count(lease_.joint, digest) > 0;
    };
    if (const std::optional<Failure>& failure = record_.failure) {
      const bool recorded = lease_.HaltOf(failure->digest) != nullptr &&
                            (failure->joint || !is_joint(failure->digest));
      const bool moot =
          failure->stage == Stage::kToBeRetried && failure->digest != record_.newest.digest;
      // A failure that is joint still counts against the other source until going back has ended.
      if ((recorded && failure->digest != taken_.digest) || moot ||
          (recorded && failure->stage == Stage::kHaltOwed)) {
        record_.failure.reset();
      }
    }
    std::string& retrying = record_.retrying;
    if (!is_joint(retrying) || (retrying != facts_.newest && retrying != taken_.digest))
      retrying.clear();
    if (is_joint(facts_.newest) && !lease_.paused() && CanTrySingly()) {
      retrying = facts_.newest;
    }
  }

  bool CanTrySingly() const {
    if (!facts_.in_force) return taken_.digest.empty() && !facts_.others_on_trial;
    if (!facts_.effect || !facts_.effect->valid) return false;
    const bool failing = record_.failure && record_.failure->stage != Stage::kToBeRetried;
    return situation_.Stranded() ||
           (!failing && !facts_.others_on_trial &&
            std::ranges::all_of(facts_.outputs, &OutputFinding::delivered));
  }

  void SeeFinish() {
    if (!taken_.settled || taken_.finished || !situation_.readable() || lease_.paused() ||
        situation_.MustGiveBack() || lease_.HaltOf(taken_.digest) != nullptr) {
      return;
    }
    const GoodContent* good = lease_.LastGood();
    if (good != nullptr && good->digest == taken_.digest && lease_.promoted != taken_.digest) {
      taken_.finished = true;
      return;
    }
    const WallTime end = situation_.DueTime(taken_.seen, facts_.schedule.length());
    const Trial* trial = lease_.TrialOf(taken_.digest);
    const bool proven = trial == nullptr || lease_.promoted == taken_.digest ||
                        (trial->doubted_by.empty() &&
                         situation_.HasPasses({taken_.digest}, facts_.schedule.waves.size() - 1));
    taken_.finished = proven && taken_.replaced.value_or(end) >= end && situation_.HasCome(end);
  }

  Record& record_;
  Memory& memory_;
  Taken& taken_;
  LeaseState& lease_;
  const Facts& facts_;
  Situation situation_;
};

std::vector<std::string> Union(std::vector<std::string> names,
                               const std::vector<std::string>& more) {
  for (const std::string& name : more) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

// Whether content that is being taken is the first, or has been through the waves elsewhere.
bool NeedsNoTrial(const Record& record, const Facts& facts, const std::string& digest) {
  const GoodContent* good = record.lease.LastGood();
  const bool new_pod = record.taken.digest.empty();
  if (digest != record.newest.digest || (new_pod && (good == nullptr || facts.vouched)))
    return true;
  return good != nullptr && good->digest == digest && (good->passed || new_pod) &&
         record.lease.promoted != digest;
}

// Adds content that is being left to the way back.
void Remember(Record& record, const Taken& left) {
  std::erase_if(record.earlier, [&](const Taken& old) { return left.finished || !old.finished; });
  record.earlier.push_back(left);
}

}  // namespace

Observed Observe(Node& node, const Facts& facts) { return Observer(node, facts).Run(); }

void Took(Node& node, const Facts& facts, const std::string& digest,
          const std::optional<Effect>& effect) {
  Record& record = node.record;
  const Taken left = record.taken;
  if (digest == left.digest) return;
  const Situation situation(node, facts, record.lease);
  const bool given_back = situation.MustGiveBack();
  const bool returns = situation.IsReturn(digest);
  // What a new pod was to start with has not run here, but has elsewhere.
  const bool sound = !given_back && (left.settled || (left.finished && left.seen == WallTime()));
  const bool finished = NeedsNoTrial(record, facts, digest);
  const bool newest = digest == record.newest.digest;
  if (record.failure && record.failure->digest == left.digest) record.failure->time = facts.now;

  if (returns) {
    const auto earlier = std::ranges::find(record.earlier, digest, &Taken::digest);
    record.taken = *earlier;
    record.earlier.erase(earlier, record.earlier.end());
    if (newest) record.taken.seen = record.newest.seen;
    return;
  }
  if (sound && newest) Remember(record, left);
  std::erase_if(record.earlier, [&](const Taken& old) { return !newest || old.digest == digest; });
  Taken& taken = record.taken = {.digest = digest,
                                 .seen = newest ? record.newest.seen : WallTime(),
                                 .proves = digest,
                                 .at_start = !facts.in_force,
                                 .after_sound = sound && left.settled && !node.memory.troubled,
                                 .amid_trouble = node.memory.troubled,
                                 .finished = finished};
  if (!effect || !effect->valid) return;
  if (taken.finished) {
    if (effect->outputs.empty()) taken.proves.clear();
    return;
  }
  taken.outputs = effect->outputs;
  if (left.settled || left.digest.empty() || sound) return;
  // The trial that was under way goes on, with these files.
  if (effect->outputs.empty()) taken.proves = given_back ? "" : left.proves;
  taken.outputs =
      left.outputs ? std::optional(Union(*left.outputs, effect->outputs)) : std::nullopt;
}

}  // namespace hotconf::rollout
