#include "agent/engine/reload/journal.h"

#include <algorithm>
#include <array>

namespace hotconf {
namespace {

const char* TriggerName(Trigger trigger) {
  constexpr std::array kNames = {"start", "change", "reload", "rollback", "resume", "release"};
  return kNames.at(static_cast<size_t>(trigger));
}

template <typename T>
std::vector<T> FirstFew(const std::vector<T>& items) {
  return {items.begin(), items.begin() + std::min<ptrdiff_t>(std::ssize(items), kMaxFindingsKept)};
}

bool SameHolds(const Snapshot& a, const Snapshot& b) {
  return std::ranges::equal(a.holds, b.holds, [](const Hold& x, const Hold& y) {
    return x.key == y.key && SameValue(x.wanted.get(), y.wanted.get());
  });
}

}  // namespace

Journal::Journal(Log& log, RulesPtr rules, HistoryLimits limits)
    : log_(log), announcer_(log), rules_(std::move(rules)), limits_(limits) {}

void Journal::Reconfigure(RulesPtr rules, HistoryLimits limits) {
  rules_ = std::move(rules);
  limits_ = limits;
}

void Journal::Passed(Trigger trigger, const TrialResult& result, const Snapshot& before) {
  const Verdict& verdict = result.verdict;
  const Snapshot& next = *verdict.snapshot;
  const bool first = before.generation == 0;
  const bool holds_changed = !SameHolds(before, next);
  const bool newly_held = holds_changed && !next.holds.empty();
  const bool newly_isolated =
      std::exchange(isolated_, verdict.isolated) != verdict.isolated && !isolated_.empty();
  const bool news = first || result.new_generation || holds_changed || trigger == Trigger::kReload;
  if (news && !first) {
    log_.Get(rules_->schema.logger)
        .Info("reloading configuration", {{"trigger", TriggerName(trigger)}});
  }
  if (std::exchange(warnings_, verdict.warnings) != verdict.warnings) {
    announcer_.Warnings(*rules_, warnings_);
  }
  if (newly_isolated) announcer_.SetAside(*rules_, isolated_, result.supplies);
  if (news) announcer_.Holds(next);

  // A rejected reload is followed by a second look at the same sources, which mends nothing.
  const bool second_look =
      reload_rejected_ && trigger == Trigger::kChange && result.changed_objects.empty();
  if (result.errors.empty() && !second_look) {
    last_rejection_.reset();
    reload_rejected_ = false;
    counts_.last_success = WallNow();
  }

  Attempt attempt{.objects = FirstFew(result.changed_objects),
                  .changes = result.changes,
                  .errors = FirstFew(isolated_)};
  if (!result.new_generation) {
    if (!newly_held && !newly_isolated) {
      ++counts_.unchanged;
      return;
    }
    attempt.outcome = newly_held ? Attempt::Outcome::kHeld : Attempt::Outcome::kRejected;
  }
  Record(trigger, std::move(attempt), next);
}

void Journal::Failed(Trigger trigger, const TrialResult& result, const Snapshot& running) {
  // An edit that leaves the same faults is still an attempt; a repeat of the same content is not.
  const bool same_faults = last_rejection_ && last_rejection_->errors == result.errors;
  if (same_faults && trigger != Trigger::kReload && result.changed_objects.empty()) return;
  announcer_.Rejected(*rules_, result.errors, result.supplies);
  // A refused rollback says nothing about the sources.
  if (trigger != Trigger::kRollback) NoteRejection(trigger, result.errors);
  Record(trigger,
         {.outcome = Attempt::Outcome::kRejected,
          .objects = FirstFew(result.changed_objects),
          .errors = FirstFew(result.errors)},
         running);
}

void Journal::Refused(const Errors& errors, const Snapshot& running) {
  log_.Get(rules_->schema.logger)
      .Error("reload rejected; nothing has changed", {{"error", ToString(FirstFew(errors))}});
  NoteRejection(Trigger::kReload, errors);
  Record(Trigger::kReload, {.outcome = Attempt::Outcome::kRejected, .errors = FirstFew(errors)},
         running);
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
