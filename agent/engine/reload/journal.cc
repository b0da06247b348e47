#include "agent/engine/reload/journal.h"

#include <algorithm>
#include <utility>

namespace hotconf {
namespace {

bool SameHolds(const Snapshot& a, const Snapshot& b) {
  return std::ranges::equal(a.holds, b.holds, [](const Hold& x, const Hold& y) {
    return x.key == y.key && SameValue(x.wanted.get(), y.wanted.get());
  });
}

}  // namespace

Journal::News Journal::Passed(Trigger trigger, const VerdictOutput& result,
                              const Snapshot& before) {
  const Verdict& verdict = result.verdict;
  const Snapshot& next = *verdict.snapshot;
  const bool first = before.generation == 0;
  const bool holds_changed = !SameHolds(before, next);
  const bool newly_held = holds_changed && !next.holds.empty();
  const bool newly_isolated =
      std::exchange(isolated_, verdict.isolated) != verdict.isolated && !isolated_.empty();
  const bool moved = first || result.new_generation || holds_changed || trigger == Trigger::kReload;
  const News news{.reloaded = moved && !first,
                  .warnings = std::exchange(warnings_, verdict.warnings) != verdict.warnings,
                  .set_aside = newly_isolated,
                  .holds = moved};
  if (first) read_afresh_ = result.read_afresh;
  if (trigger == Trigger::kResume || trigger == Trigger::kRelease) read_afresh_.clear();

  // A rejected reload is followed by a second look at the same sources, which mends nothing.
  const bool second_look =
      reload_rejected_ && trigger == Trigger::kChange && result.changed_objects.empty();
  if (result.errors.empty() && !second_look) {
    last_rejection_.reset();
    reload_rejected_ = false;
    counts_.last_success = WallNow();
  }

  Attempt attempt{.skipped = result.skipped,
                  .objects = FirstFew(result.changed_objects),
                  .changes = result.changes,
                  .errors = FirstFew(isolated_)};
  if (!result.new_generation) {
    attempt.changes.clear();
    if (!newly_held && !newly_isolated) {
      ++counts_.unchanged;
      return news;
    }
    attempt.outcome = newly_held ? Attempt::Outcome::kHeld : Attempt::Outcome::kRejected;
  }
  Record(trigger, std::move(attempt), next);
  return news;
}

bool Journal::Failed(Trigger trigger, const VerdictOutput& result, const Snapshot& running) {
  // An edit that leaves the same faults is still an attempt; a repeat of the same content is not.
  const bool same_faults = last_rejection_ && last_rejection_->errors == result.errors;
  if (same_faults && trigger != Trigger::kReload && result.changed_objects.empty()) return false;
  // A refused rollback says nothing about the sources.
  if (trigger != Trigger::kRollback) NoteRejection(trigger, result.errors);
  Record(trigger,
         {.outcome = Attempt::Outcome::kRejected,
          .objects = FirstFew(result.changed_objects),
          .errors = FirstFew(result.errors)},
         running);
  return true;
}

void Journal::Refused(Trigger trigger, const Errors& errors, const Snapshot& running) {
  NoteRejection(trigger, errors);
  Record(trigger, {.outcome = Attempt::Outcome::kRejected, .errors = FirstFew(errors)}, running);
}

void Journal::Undelivered(const LocalFailure& failure) {
  using Stage = LocalFailure::Stage;
  history_.Add({.time = WallNow(),
                .trigger = "delivery",
                .outcome = failure.stage == Stage::kRefused  ? Attempt::Outcome::kRefused
                           : failure.stage == Stage::kUndone ? Attempt::Outcome::kUndone
                                                             : Attempt::Outcome::kFailed,
                .generation = failure.generation,
                .output = failure.output,
                .errors = {Error{failure.reason}.In("output " + failure.output)}},
               limits_);
}

void Journal::NoteRejection(Trigger trigger, const Errors& errors) {
  last_rejection_ = {WallNow(), errors};
  reload_rejected_ = trigger == Trigger::kReload;
}

void Journal::Record(Trigger trigger, Attempt attempt, const Snapshot& running) {
  attempt.time = WallNow();
  attempt.trigger = TriggerName(trigger);
  attempt.generation = running.generation;
  attempt.digest = running.digest;
  for (const Hold& hold : running.holds) attempt.held.push_back(hold.key);
  if (attempt.outcome == Attempt::Outcome::kApplied) ++counts_.applied;
  if (attempt.outcome == Attempt::Outcome::kHeld) ++counts_.held;
  if (attempt.outcome == Attempt::Outcome::kRejected) ++counts_.rejected;
  history_.Add(std::move(attempt), limits_);
}

}  // namespace hotconf
