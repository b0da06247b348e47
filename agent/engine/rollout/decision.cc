#include "agent/engine/rollout/decision.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "agent/engine/rollout/observe.h"
#include "agent/engine/rollout/situation.h"

namespace hotconf::rollout {
namespace {

using Leave = Decision::Leave;
using Outcome = Fetched::Outcome;
using State = RolloutStatus::State;

class Decider {
 public:
  Decider(Node& node, const Facts& facts)
      : node_(node),
        record_(node.record),
        lease_(node.record.lease),
        facts_(facts),
        situation_(node, facts, node.record.lease),
        status_(decision_.status) {}

  Decision Run() && {
    const Observed observed = Observe(node_, facts_);
    decision_.retry = observed.retry;
    if (!record_.taken.digest.empty() || ChooseFirst()) {
      ChooseKept();
      AdmitNewest();
    }
    Describe();
    LeaseState stored = facts_.lease;
    const std::optional<WallTime> amend =
        facts_.access == Facts::Access::kRead ? AmendAndWake(stored, node_, facts_) : std::nullopt;
    for (const std::optional<WallTime>& wake : {observed.wake, amend}) {
      if (wake) situation_.HasCome(*wake);
    }
    decision_.wake = situation_.wake();
    return std::move(decision_);
  }

 private:
  // For a node with nothing yet. Returns whether the waves are now to decide, as for any other.
  bool ChooseFirst() {
    if (facts_.newest.empty()) return false;
    decision_.looking = facts_.access == Facts::Access::kReading;
    // An agent that may never read the Lease would otherwise never start.
    if (facts_.vouched || facts_.access == Facts::Access::kForbidden) return TakeUnlessHalted();
    if (facts_.access != Facts::Access::kRead) return true;
    if (const Trial* trial = lease_.TrialOf(facts_.newest)) {
      record_.newest.seen = std::min(record_.newest.seen, trial->since);
    }
    const GoodContent* good = lease_.LastGood();
    if (good != nullptr && good->digest == facts_.newest) return true;
    // A Lease with no record may have been deleted just now.
    const std::string revision = good != nullptr       ? good->revision
                                 : lease_.good.empty() ? std::string(kAnyRevision)
                                                       : "";
    const std::optional<Fetched> fetched = Fetch(revision);
    if (!fetched || (good == nullptr && fetched->outcome == Outcome::kUnreachable)) {
      decision_.looking = !fetched;
      status_.state = State::kWaiting;
      status_.note = "it is reading what its neighbours have";
      return false;
    }
    if (fetched->outcome == Outcome::kFound && lease_.HaltOf(fetched->digest) == nullptr) {
      record_.taken = {
          .digest = fetched->digest, .proves = fetched->digest, .at_start = true, .finished = true};
      return true;
    }
    return (good != nullptr && fetched->outcome != Outcome::kForbidden) || TakeUnlessHalted();
  }

  bool TakeUnlessHalted() {
    if (situation_.HaltOf(facts_.newest) != nullptr || situation_.IsUndone()) return true;
    decision_.leave = Leave::kYes;
    status_.state = State::kDue;
    return false;
  }

  // Nothing until the answer has come.
  std::optional<Fetched> Fetch(const std::string& revision) {
    if (revision.empty() || !facts_.has_revisions) return Fetched{};
    decision_.fetch = revision;
    return facts_.fetched && facts_.fetched->revision == revision ? facts_.fetched : std::nullopt;
  }

  void ChooseKept() {
    const std::string& taken = record_.taken.digest;
    if (facts_.at_hand.contains(taken)) decision_.keep = taken;
    if (taken.empty()) return;
    if (!situation_.MustGiveBack()) return CatchUp();
    if (StaysUndone()) return;
    const std::optional<std::string> back = WayBack();
    if (!back) return;
    if (!back->empty()) {
      decision_.keep = *back;
      return;
    }
    // With no cure to be seen, the content is blamed only if all was well before it.
    std::optional<Failure>& failure = record_.failure;
    if (failure && failure->digest == taken && failure->stage == Failure::Stage::kSuspect) {
      failure->stage = Failure::Stage::kHaltOwed;
      if (!record_.taken.after_sound) failure.reset();
    }
    cannot_go_back_ = situation_.MustGiveBack();
  }

  // A node that was away during a whole rollout gets what its neighbours have, as a new pod would,
  // while it may not take the newest content.
  void CatchUp() {
    const GoodContent* good = lease_.LastGood();
    if (good == nullptr || !good->passed || !situation_.readable() || lease_.paused() ||
        good->digest == facts_.newest || record_.taken.digest == facts_.newest ||
        !record_.taken.finished || record_.failure) {
      return;
    }
    const auto own = std::ranges::find(lease_.good, record_.taken.digest, &GoodContent::digest);
    if (own == lease_.good.end() || &*own >= good || record_.taken.seen > good->since) return;
    const std::optional<Fetched> fetched = Fetch(good->revision);
    if (fetched && fetched->outcome == Outcome::kFound && fetched->digest == good->digest)
      decision_.keep = good->digest;
  }

  // Until the fleet can be told, an output that has undone the change shows that.
  bool StaysUndone() const {
    const std::optional<Failure>& failure = record_.failure;
    if (situation_.readable() || !failure || situation_.HaltOf(record_.taken.digest) != nullptr)
      return false;
    const auto output = std::ranges::find(facts_.outputs, failure->output, &OutputFinding::output);
    return output != facts_.outputs.end() && output->kind != OutputFinding::Kind::kHarmful;
  }

  // Empty if there is none, and nothing while that is not known.
  std::optional<std::string> WayBack() {
    const bool undone = situation_.IsUndone();
    const auto will_do = [&](const std::string& digest) {
      return digest != record_.taken.digest && facts_.at_hand.contains(digest) &&
             lease_.HaltOf(digest) == nullptr && (!undone || digest == lease_.undo.value().to);
    };
    const auto earlier = std::find_if(record_.earlier.rbegin(), record_.earlier.rend(),
                                      [&](const Taken& old) { return will_do(old.digest); });
    if (earlier != record_.earlier.rend()) return earlier->digest;
    const GoodContent* good = lease_.LastGood();
    if (good == nullptr || good->digest == record_.taken.digest) return "";
    if (will_do(good->digest)) return good->digest;
    const std::optional<Fetched> fetched = Fetch(good->revision);
    if (!fetched) return std::nullopt;
    return fetched->outcome == Outcome::kFound && fetched->digest != record_.taken.digest &&
                   lease_.HaltOf(fetched->digest) == nullptr
               ? fetched->digest
               : "";
  }

  void AdmitNewest() {
    const std::string& newest = facts_.newest;
    if (newest.empty() || (newest == record_.taken.digest && decision_.keep == newest)) return;
    Situation::Gate gate = situation_.GateOfNewest();
    // Without earlier content to compare it with, there is no telling that the files would stay.
    const bool blind = gate.leave == Leave::kIfFilesStay && decision_.keep.empty();
    decision_.leave = blind ? Leave::kNo : gate.leave;
    status_.state = gate.state;
    status_.due = gate.due;
    status_.note = std::move(gate.note);
    status_.overdue = gate.overdue;
    if (gate.overdue) status_.problems.push_back({"is overdue: " + status_.note});
    const Newest& waiting = record_.newest;
    if (gate.due && waiting.behind && *waiting.behind < waiting.seen &&
        situation_.HasCome(*waiting.behind + facts_.schedule.length())) {
      status_.overdue = true;
      status_.problems.push_back(
          {"is a whole schedule behind, as each edit starts the clock again; edit less often, "
           "shorten the waves, or run `hotconf rollout promote`"});
    }
  }

  void Describe() {
    const Taken& taken = record_.taken;
    const std::optional<Failure>& failure = record_.failure;
    status_.digest = record_.newest.digest;
    status_.in_force = facts_.in_force && !facts_.pinned ? taken.digest : "";
    if (facts_.newest.empty() && (taken.digest.empty() || taken.digest != status_.digest)) {
      status_.state = State::kBlocked;
    }
    if (facts_.wave) status_.wave = *facts_.wave + 1;
    if (const halt::Halt* halt = situation_.HaltOf(status_.digest)) status_.halt = *halt;
    if (status_.halt && status_.note.empty()) {
      status_.note =
          (taken.digest == status_.digest ? "the content in force is " : "a change is ") +
          status_.halt->ToString();
    }
    if (status_.halt || status_.state == State::kFailed) status_.problems.push_back({status_.note});
    if (cannot_go_back_) {
      status_.problems.push_back({fmt::format(
          "cannot give back {}: it has no earlier content, and no revision is to be had",
          taken.digest)});
    }
    if (node_.memory.lost_since) {
      status_.problems.push_back(
          {"its Lease has been deleted, so no change advances until that has been written again"});
    }
    if (facts_.schedule.needs_passes() && !facts_.outputs.empty() &&
        std::ranges::none_of(facts_.outputs, &OutputFinding::can_prove)) {
      status_.problems.push_back(
          {"no output can give the pass that later waves wait for; add a `check`, a `url` or "
           "`exec` "
           "target, or the mark, or write `verified: 0` in each later wave"});
    }
    decision_.on_trial = taken.on_trial() ||
                         (!record_.retrying.empty() && record_.retrying != taken.digest) ||
                         (failure && failure->stage != Failure::Stage::kToBeRetried);
  }

  Node& node_;
  Record& record_;
  const LeaseState& lease_;
  const Facts& facts_;
  Situation situation_;
  Decision decision_;
  RolloutStatus& status_;
  bool cannot_go_back_ = false;
};

}  // namespace

std::string_view NameOf(RolloutStatus::State state) {
  constexpr std::array kNames = {"current", "waiting", "blocked", "halted",
                                 "due",     "failed",  "undone"};
  return kNames.at(static_cast<size_t>(state));
}

Decision Decide(Node& node, const Facts& facts) { return Decider(node, facts).Run(); }

}  // namespace hotconf::rollout
