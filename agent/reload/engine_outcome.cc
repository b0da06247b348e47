// What the engine does with the result of a trial, and how it reports on itself.
#include <fmt/core.h>

#include <algorithm>

#include "agent/reload/engine.h"
#include "base/text.h"
#include "config/own_keys.h"

namespace hotconf {
namespace {

// An attempt is kept for long, and a thousand objects or errors say no more than the first hundred.
template <typename T>
std::vector<T> FirstFew(const std::vector<T>& items) {
  constexpr ptrdiff_t kMaxKept = 100;
  return {items.begin(), items.begin() + std::min(std::ssize(items), kMaxKept)};
}

bool SameHolds(const Snapshot& a, const Snapshot& b) {
  return std::ranges::equal(a.holds, b.holds, [](const Hold& x, const Hold& y) {
    return x.key == y.key && SameValue(x.wanted.get(), y.wanted.get());
  });
}

}  // namespace

void Engine::Conclude(Request& request, const std::optional<Pin>& pin, const TrialResult& result) {
  const bool accepted = result.verdict.ok();
  if (accepted && request.config) {
    config_ = *request.config;
    feeds_ = request.feeds;
    request.adopted();
  }
  if (accepted || !request.config) {
    const auto in_force_as = result.errors.empty() && !pin
                                 ? std::optional(result.verdict.snapshot->generation)
                                 : std::nullopt;
    for (size_t i = 0; i < feeds_.size(); ++i) feeds_[i]->Remember(result.supplies[i], in_force_as);
  } else {
    dirty_ = true;  // What the feeds took for it must still be judged by the rules that stay.
  }
  if (request.read) damaged_state_.reset();
  if (accepted) {
    pin_ = pin;
    Publish(request, result);
  }
  if (!result.errors.empty()) Reject(request, result);
  Save();

  Errors errors = accepted && request.release ? Errors() : result.errors;
  if (request.read && accepted) {
    errors.insert(errors.end(), isolated_.begin(), isolated_.end());
    for (const auto& feed : feeds_) {
      if (const std::optional<Error> problem = feed->Problem()) errors.push_back(*problem);
    }
    for (const std::string& source : request.unanswered) {
      errors.push_back({"did not answer in time, so what it gave before stays in force",
                        ErrorCode::kUnavailable, source});
    }
  }
  Answer(request, std::move(errors));
  if (!started() && options_.on_fatal) options_.on_fatal(result.errors);
}

void Engine::Publish(const Request& request, const TrialResult& result) {
  const SnapshotPtr before = store_.Current();
  const SnapshotPtr next = result.verdict.snapshot;
  store_.Publish(next);
  if (options_.on_snapshot) options_.on_snapshot(next);

  const bool first = before->generation == 0;
  const bool holds_changed = !SameHolds(*before, *next);
  const bool newly_held = holds_changed && !next->holds.empty();
  const bool newly_isolated =
      std::exchange(isolated_, result.verdict.isolated) != result.verdict.isolated &&
      !isolated_.empty();
  const bool news = first || result.new_generation || holds_changed || request.read;
  if (news && !first) {
    log_.Get(config_.rules->schema.logger)
        .Info("reloading configuration", {{"trigger", request.trigger}});
  }
  if (std::exchange(warnings_, result.verdict.warnings) != result.verdict.warnings) {
    announcer_.Warnings(*config_.rules, warnings_);
  }
  if (newly_isolated) announcer_.SetAside(*config_.rules, isolated_, result.supplies);
  if (news) announcer_.Holds(*next);
  if (!options_.advisory) Obey(*next);
  if (first || result.new_generation) {
    announcer_.InForce(*next, first ? next->values.size() : result.changes.size());
  }

  if (first) read_afresh_ = result.read_afresh;
  if (request.resume || request.release) read_afresh_.clear();
  saved_.reset();
  start_deadline_.Stop();
  // A rejected reload is followed by a second look at the sources, which mends nothing.
  const bool second_look = request.trigger == "change" && result.changed_objects.empty() &&
                           !history_.attempts().empty() &&
                           history_.attempts().back()->trigger == "reload";
  if (result.errors.empty() && !second_look) {
    last_rejection_.reset();
    counts_.last_success = WallNow();
  }
  Attempt attempt{.trigger = request.trigger,
                  .objects = FirstFew(result.changed_objects),
                  .changes = result.changes,
                  .errors = FirstFew(isolated_)};
  if (!result.new_generation) {
    if (!newly_held && !newly_isolated) {
      ++counts_.unchanged;
      return;
    }
    attempt.outcome = newly_held ? Attempt::Outcome::kHeld : Attempt::Outcome::kRejected;
  }
  Record(std::move(attempt));
}

void Engine::Reject(const Request& request, const TrialResult& result) {
  // An edit that leaves the same faults is still an attempt; a repeat of the same content is not.
  const bool same_faults = last_rejection_ && last_rejection_->errors == result.errors;
  if (same_faults && !request.read && result.changed_objects.empty()) return;
  announcer_.Rejected(*config_.rules, result.errors, result.supplies);
  // A refused rollback says nothing about the sources.
  if (!request.rollback) last_rejection_ = {WallNow(), result.errors};
  Record({.trigger = request.trigger,
          .outcome = Attempt::Outcome::kRejected,
          .objects = FirstFew(result.changed_objects),
          .errors = FirstFew(result.errors)});
}

void Engine::RecordRejection(const Errors& errors) {
  log_.Get(config_.rules->schema.logger)
      .Error("reload rejected; nothing has changed", {{"error", ToString(FirstFew(errors))}});
  last_rejection_ = {WallNow(), errors};
  Record({.trigger = "reload", .outcome = Attempt::Outcome::kRejected, .errors = FirstFew(errors)});
  Save();
  connections_.loop.Post(lifetime_.Guard([this] { NotifyStatus(); }));
}

void Engine::Obey(const Snapshot& snapshot) {
  const OwnSettings& own = *snapshot.Get<OwnSettings>();
  log_.SetLevels(own.log_levels);
  for (const auto& feed : feeds_) feed->Pause(!own.hot_refresh);
  if (connections_.kube != nullptr && own.qps && rate_ != std::pair(own.qps, own.burst)) {
    connections_.kube->SetRateLimit(*own.qps, own.burst.value_or(*own.qps));
  }
  rate_ = {own.qps, own.burst};
}

void Engine::Record(Attempt attempt) {
  const SnapshotPtr snapshot = store_.Current();
  attempt.time = WallNow();
  attempt.generation = snapshot->generation;
  attempt.digest = snapshot->digest;
  for (const Hold& hold : snapshot->holds) attempt.held.push_back(hold.key);
  if (attempt.outcome == Attempt::Outcome::kApplied) ++counts_.applied;
  if (attempt.outcome == Attempt::Outcome::kHeld) ++counts_.held;
  if (attempt.outcome == Attempt::Outcome::kRejected) ++counts_.rejected;
  history_.Add(std::move(attempt), config_.history);
}

void Engine::Save() {
  if (!keeper_ || !started()) return;
  const SnapshotPtr snapshot = store_.Current();
  SavedState state{.generation = snapshot->generation,
                   .values = snapshot->values,
                   .rollouts = saved_rollouts_ = RolloutRecords(),
                   .pin = pin_,
                   .history = history_};
  for (const Hold& hold : snapshot->holds) state.held_since[hold.key] = hold.since;
  for (const auto& feed : feeds_) {
    if (const auto& layers = feed->supply().last_good) {
      state.last_good[feed->spec().Identity()] = *layers;
    }
  }
  keeper_->Save({std::move(state), config_.rules, config_.persist_secrets});
}

// An operator who has been told that it is done may stop the process next.
void Engine::Answer(const Request& request, Errors errors) {
  if (request.done.empty()) return;
  const auto answer = [waiting = request.done,
                       outcome = ReloadOutcome{store_.Current(), std::move(errors), warnings_}] {
    for (const Done& done : waiting) {
      if (done) done(outcome);
    }
  };
  if (keeper_) return keeper_->AfterSaving(answer);
  answer();
}

void Engine::NotifyStatus() const {
  if (options_.on_status) options_.on_status();
}

std::vector<SourceStatus> Engine::SourceStatuses() const {
  const SnapshotPtr running = store_.Current();
  std::vector<SourceStatus> statuses;
  for (const auto& feed : feeds_) statuses.push_back(feed->Status(*running, pin_.has_value()));
  return statuses;
}

Errors Engine::Problems() const {
  Errors problems = isolated_;
  for (const auto& feed : feeds_) {
    if (const std::optional<Error> problem = feed->Problem()) {
      problems.push_back(*problem);
    } else if (feed->looking() && !patient_) {
      problems.push_back(
          {"has not answered yet", ErrorCode::kUnavailable, feed->spec().Describe()});
    }
    if (feed->pacer() == nullptr) continue;
    const rollout::RolloutStatus rollout = feed->pacer()->Status();
    if (rollout.problem) problems.push_back(*rollout.problem);
    if (rollout.halt) problems.push_back(Error{rollout.note}.In(feed->spec().name()));
  }
  if (damaged_state_) problems.push_back(*damaged_state_);
  if (keeper_ && keeper_->fault()) problems.push_back(keeper_->fault().value());
  return problems;
}

std::vector<std::string> Engine::WaitingFor() const {
  std::vector<std::string> names;
  if (started()) return names;
  for (const auto& feed : feeds_) {
    if (!feed->usable() || feed->looking()) names.push_back(feed->spec().name());
  }
  if (names.empty()) names.emplace_back("a valid configuration");
  return names;
}

std::vector<std::string> Engine::Notes() const {
  std::vector<std::string> notes;
  const auto* own = store_.Current()->Get<OwnSettings>();
  if (own != nullptr && !own->hot_refresh) {
    notes.push_back(fmt::format(
        "{} is false: changes wait for SIGHUP, `hotconf reload` or a restart", kHotRefreshKey));
  }
  if (!read_afresh_.empty()) {
    notes.push_back(
        "without persistSecrets, these held or pinned secrets were read afresh at the "
        "restart: " +
        Join(read_afresh_, ", "));
  }
  return notes;
}

std::optional<uint64_t> Engine::saved_generation() const {
  return keeper_ ? std::optional(keeper_->saved_generation()) : std::nullopt;
}

}  // namespace hotconf
