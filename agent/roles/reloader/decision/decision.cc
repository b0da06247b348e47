#include "agent/roles/reloader/decision/decision.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/roles/reloader/decision/comparison.h"
#include "agent/roles/reloader/decision/edits.h"
#include "base/core/hash.h"
#include "base/core/text.h"

namespace hotconf::reloader {
namespace {

// A pause that begins further ahead than this was not begun by a clock like ours.
constexpr Duration kClockSkew = std::chrono::minutes(1);
constexpr size_t kMaxRemembered = 100;
constexpr size_t kMaxOldShapes = 4;

const std::string* PausedAt(const Workload& workload, const Settings& settings) {
  const auto found = workload.annotations.find(settings.names.paused_at);
  const bool marked =
      found != workload.annotations.end() && workload.self.key.kind == WorkloadKind::kDeployment;
  return marked ? &found->second : nullptr;
}

Step RestartOf(const Workload& workload) {
  switch (workload.self.key.kind) {
    case WorkloadKind::kCronJob:
      return Step::kRunJob;
    case WorkloadKind::kJob:
      return Step::kReplaceJob;
    case WorkloadKind::kRollout:
      return workload.policy.restarts_in_place ? Step::kRestartPods : Step::kEditTemplate;
    default:
      return Step::kEditTemplate;
  }
}

// A CronJob's name has at most 52 characters, and a Job's 63.
std::string JobName(const Workload& cron_job, const Record& afterwards) {
  Digest digest;
  digest.Add(afterwards.uid).Add(std::to_string(afterwards.runs));
  for (const auto& [source, baseline] : afterwards.baselines) {
    if (baseline.followed) digest.Add(source.ToString()).Add(baseline.used);
  }
  const std::string hex = digest.Finish();
  return fmt::format("{}-{}", cron_job.self.key.name, hex.substr(hex.size() - 10));
}

// Each run takes a revision, so a count from the newest gives no number twice if the state is lost.
int64_t FirstRunCount(const Facts& facts) {
  if (facts.workload.self.key.kind != WorkloadKind::kCronJob) return 0;
  Revision newest = 0;
  for (const SourceFacts& source : facts.sources) {
    if (const ContentPtr& content = source.history.present().content) {
      newest = std::max(newest, content->revision);
    }
  }
  return static_cast<int64_t>(newest);
}

// The record of this very object, if any. A return to pods that are still there replaces none.
std::optional<Record> RecordFor(const Facts& facts) {
  const Workload& workload = facts.workload;
  if (facts.record == nullptr || facts.record->uid != workload.self.uid) return std::nullopt;
  Record record = *facts.record;
  if (!record.IsOutdatedBy(workload)) return record;
  if (const auto paused = std::exchange(record.paused_pods, std::nullopt);
      paused && paused->shape == workload.shape()) {
    record.shape = paused->shape;
    record.baselines = paused->baselines;
    return record;
  }
  auto kept = record.old_pods.extract(workload.shape());
  if (record.old_pods.size() < kMaxOldShapes) record.old_pods[record.shape] = record.baselines;
  if (!kept.empty()) {
    record.shape = workload.shape();
    record.baselines = std::move(kept.mapped());
  }
  return record;
}

class Planner {
 public:
  // `stored` is from RecordFor(), and may be null.
  Planner(const Facts& facts, const Record* stored, const Settings& settings)
      : facts_(facts),
        workload_(facts.workload),
        settings_(settings),
        stored_(stored),
        record_{.uid = workload_.self.uid,
                .shape = workload_.shape(),
                .generation = workload_.generation(),
                .replicas = workload_.replicas,
                .runs = stored_ != nullptr ? stored_->runs : FirstRunCount(facts)},
        plan_{.memo = {.seen = std::max(facts.listed, facts.memo.seen)}, .now = facts.now} {}

  Plan Run() && {
    if (workload_.deleting || workload_.scheduled) return std::move(plan_);
    const bool rolled = stored_ == nullptr || stored_->IsOutdatedBy(workload_);
    plan_.memo.rolled_by = rolled ? workload_.revision : facts_.memo.rolled_by;
    if (stored_ != nullptr && workload_.has_old_pods) record_.old_pods = stored_->old_pods;
    if (facts_.selected || stored_ != nullptr) ConsiderPause();
    if (facts_.selected) {
      for (const Error& mistake : workload_.policy.mistakes) Complain(mistake.ToString());
    }
    const bool follows = facts_.selected && workload_.policy.follows_any();
    if (follows) ConsiderSources();
    if (follows || record_.paused_at) plan_.record = record_;
    if (plan_.step == Step::kResume) PlanResume();
    return std::move(plan_);
  }

 private:
  void Complain(std::string text) {
    plan_.notices.push_back({Notice::Kind::kBadAnnotation, std::move(text)});
  }
  void WakeAt(WallTime time) { plan_.wake = std::min(time, plan_.wake.value_or(time)); }

  // A pause is ours if either its annotation or the record says so. Any other is the user's.
  void ConsiderPause() {
    const std::string* text = PausedAt(workload_, settings_);
    std::optional<WallTime> began;
    if (stored_ != nullptr && workload_.paused) began = stored_->paused_at;
    if (text != nullptr) {
      const WallTime stated = ParseTime(*text).value_or(WallTime());
      if (!began || std::chrono::floor<std::chrono::seconds>(*began) != stated) began = stated;
    }
    if (!began) return;
    if (workload_.paused) record_.paused_at = began;
    if (workload_.paused && stored_ != nullptr) record_.paused_pods = stored_->paused_pods;
    if (!workload_.paused || *began > facts_.now + kClockSkew ||
        facts_.now >= *began + workload_.policy.pause) {
      plan_.step = Step::kResume;
      plan_.resume = true;
      return;
    }
    WakeAt(*began + workload_.policy.pause);
    plan_.waiting = true;
  }

  void ConsiderSources() {
    for (const Error& obstacle : workload_.policy.obstacles) {
      Complain(obstacle.ToString() + "; no restart is made until that is mended");
    }
    if (facts_.sources.size() > kMaxSources) {
      return Complain(fmt::format("it references or names more than {} sources, so it follows none",
                                  kMaxSources));
    }
    const Comparison comparison = Compare(facts_, stored_, settings_);
    plan_.question = comparison.question;
    if (plan_.question) return;
    const bool barred = comparison.unjudged || !comparison.refusals.empty();
    KeepBaselines(comparison, barred);
    plan_.waiting = plan_.waiting || OldPodsAreBehind();

    // The markers that were written during a pause roll the pods as it ends, unless they go first.
    if (plan_.resume && record_.paused_pods && !facts_.memo.pause_spent &&
        !(PodsCanStart(comparison) && InWindow())) {
      plan_.restore = record_.paused_pods->markers;
      plan_.waiting = true;
      return;
    }

    std::vector<const Standing*> stale;
    WallTime last_change;
    for (const Standing& standing : comparison.standings) {
      if (standing.stale) stale.push_back(&standing);
      if (!standing.changed) continue;
      last_change = std::max(last_change, standing.source->history.present().noticed);
      plan_.occasion += standing.has.whole;
    }
    if (stale.empty() && !barred) return;
    plan_.memo.pause_spent = facts_.memo.pause_spent || PauseWasCutShort();
    // The pods that start when a pause ends have what the sources hold then, settled or not.
    // Markers that are written any later would roll them again.
    const bool ending = plan_.resume && workload_.paused && !plan_.memo.pause_spent;
    if (!ending && !Settled(last_change)) return;
    const bool changed = std::ranges::any_of(comparison.standings, &Standing::changed);
    if (barred) Explain(comparison, changed);
    if (barred || !workload_.policy.obstacles.empty() || !PodsCanStart(comparison) || !InWindow()) {
      plan_.waiting = plan_.waiting || changed;
      return;
    }
    if (plan_.resume && !ending) return WakeAt(facts_.now);
    if (IsGuarded() && workload_.paused && !ending) return AwaitResume();
    if (IsGuarded() && ShouldPause()) return PlanPause();
    PlanRestart(comparison, std::move(stale));
  }

  // A pause always ends, and with a marker in the template that is a rollout. So a workload whose
  // schema or window may forbid one by then gets its markers only at the end.
  bool IsGuarded() const { return workload_.policy.schema || workload_.policy.window; }

  bool PauseWasCutShort() const {
    return !workload_.paused && (plan_.resume || (stored_ != nullptr && stored_->paused_at));
  }

  // Not past the end of a window, or one that is shorter than the pause would never see a restart.
  bool ShouldPause() const {
    const Policy& policy = workload_.policy;
    const WallTime end = facts_.now + policy.pause;
    return end > facts_.now && !workload_.paused && !plan_.memo.pause_spent &&
           (!policy.window || policy.window->NextOpen(end) == end);
  }

  void AwaitResume() {
    if (record_.paused_at) return;
    plan_.waiting = true;
    plan_.notices.push_back(
        {Notice::Kind::kHeld, "a restart is owed, and waits until the Deployment is resumed"});
  }

  void PlanResume() {
    Record& afterwards = plan_.afterwards = record_;
    afterwards.paused_at.reset();
    const std::optional<PausedPods> pods = std::exchange(afterwards.paused_pods, std::nullopt);
    if (plan_.restore && pods) {
      afterwards.shape = pods->shape;
      afterwards.baselines = pods->baselines;
    }
    plan_.memo_afterwards = plan_.memo;
  }

  void PlanPause() {
    plan_.step = Step::kPause;
    plan_.pause = true;
    plan_.afterwards = record_;
    plan_.afterwards.paused_at = facts_.now;
    plan_.memo_afterwards = plan_.memo;
  }

  void KeepBaselines(const Comparison& comparison, bool barred) {
    for (const SourceFacts& source : facts_.sources) {
      if (source.sight != SourceFacts::Sight::kLost) continue;
      plan_.memo.seen = facts_.memo.seen;
      if (stored_ == nullptr) continue;
      const auto kept = stored_->baselines.find(source.id);
      if (kept != stored_->baselines.end()) record_.baselines.insert(*kept);
    }
    for (const Standing& standing : comparison.standings) {
      // The pods keep what a deleted source gave them, and that is what its successor must match.
      const bool gone = standing.has.state != Baseline::State::kContent;
      const bool behind = gone || standing.stale || (standing.changed && barred);
      const SourceId& source = standing.source->id;
      if (gone && !standing.stale && IsForgotten(*standing.source)) continue;
      Baseline& kept = record_.baselines[source] = behind ? standing.had : standing.has;
      // New pods take what is held back, so even a revert leaves some of them behind.
      if (standing.stale && HasGrown()) kept = {.followed = kept.followed};
    }
  }

  bool HasGrown() const { return stored_ != nullptr && workload_.replicas > stored_->replicas; }

  // Then it matters whether the rollout that spared them a restart ends or is undone.
  bool OldPodsAreBehind() const {
    return std::ranges::any_of(record_.old_pods,
                               [this](const auto& old) { return old.second != record_.baselines; });
  }

  // Of a source that is gone. A pattern must not keep every name that it has ever matched.
  bool IsForgotten(const SourceFacts& source) const {
    return !source.history.departed && !workload_.pods.uses.contains(source.id) &&
           !workload_.policy.rule(source.id.kind).names.contains(source.id.name) &&
           facts_.sources.size() > kMaxRemembered;
  }

  // Several changes at once make one rollout.
  bool Settled(WallTime last_change) {
    const WallTime since = facts_.memo.owed_since.value_or(std::min(last_change, facts_.now));
    const WallTime due =
        std::min(last_change + settings_.settle, since + settings_.longest_settle());
    if (facts_.now >= due) return true;
    plan_.memo.owed_since = since;
    WakeAt(due);
    return false;
  }

  void Explain(const Comparison& comparison, bool changed) {
    if (!comparison.refusals.empty()) {
      plan_.notices.push_back({Notice::Kind::kRefused, "not restarted, since its schema refuses " +
                                                           Join(comparison.refusals, "; ")});
    } else if (comparison.unjudged->code == ErrorCode::kUnavailable) {
      plan_.waiting = true;
      if (!changed) return;
      plan_.notices.push_back(
          {Notice::Kind::kHeld, "its sources cannot be held against its schema for now: " +
                                    comparison.unjudged->message});
    } else {
      Complain(fmt::format("{}: {}; no restart is made until that is mended", kSchemaAnnotation,
                           comparison.unjudged->message));
    }
  }

  // What a new pod requires of that source and would not find, or nothing. What was never seen
  // counts only if a pod is ready, and so has had it.
  std::string LackOf(const Standing& standing) const {
    const SourceId& source = standing.source->id;
    const Use& use = workload_.pods.UseOf(source);
    const ContentPtr& content = standing.source->history.present().content;
    if (!content) {
      const bool lost = standing.has.state == Baseline::State::kDeleted || workload_.has_ready_pods;
      // `--reload-on-delete` asks for such restarts in so many words.
      const bool wanted = settings_.reload_on_delete || settings_.selects_sources;
      return use.required && lost && !wanted ? source.ToString() : "";
    }
    if (!standing.stale && !workload_.has_ready_pods) return "";
    for (const std::string& key : use.required_keys) {
      if (!content->Has(key)) return fmt::format("the key {} of {}", Quote(key), source.ToString());
    }
    return "";
  }

  bool PodsCanStart(const Comparison& comparison) {
    for (const Standing& standing : comparison.standings) {
      const std::string lack = LackOf(standing);
      if (lack.empty()) continue;
      plan_.notices.push_back(
          {Notice::Kind::kHeld,
           fmt::format("a restart is owed, and waits for {}, without which no new pod can start",
                       lack)});
      return false;
    }
    return true;
  }

  bool InWindow() {
    const std::optional<Window>& window = workload_.policy.window;
    const WallTime opens = window ? window->NextOpen(facts_.now) : facts_.now;
    if (opens == facts_.now) return true;
    WakeAt(opens);
    plan_.notices.push_back(
        {Notice::Kind::kHeld, fmt::format("a restart is owed, and waits for {} at {}",
                                          kWindowAnnotation, FormatTime(opens, 0))});
    return false;
  }

  void PlanRestart(const Comparison& comparison, std::vector<const Standing*> stale) {
    plan_.step = RestartOf(workload_);
    plan_.pause = ShouldPause();
    std::ranges::stable_sort(stale, {}, [](const Standing* standing) {
      return standing->source->history.present().serial;
    });
    for (const Standing* standing : stale) {
      const ContentPtr& content = standing->source->history.present().content;
      plan_.causes.push_back({standing->source->id, content ? content->mark : ""});
    }
    plan_.memo.owed_since = facts_.memo.owed_since;
    // An earlier attempt's deletion may still be on its way.
    if (stored_ != nullptr) record_.successor = stored_->successor;
    plan_.memo_afterwards = {.seen = facts_.serial};

    Record& afterwards = plan_.afterwards = record_;
    for (const Standing& standing : comparison.standings) {
      const auto kept = afterwards.baselines.find(standing.source->id);
      if (kept != afterwards.baselines.end()) kept->second = standing.has;
    }
    if (plan_.pause) afterwards.paused_at = facts_.now;
    if (plan_.pause)
      afterwards.paused_pods = {record_.shape, record_.baselines, MarkersOf(workload_.pods)};
    if (plan_.resume) afterwards.paused_at.reset();
    // A marker that is removed shifts the others, and is what `--reload-on-delete` asks for.
    const auto is_deletion = [](const Cause& cause) { return cause.mark.empty(); };
    if (plan_.resume || std::ranges::any_of(plan_.causes, is_deletion))
      afterwards.paused_pods.reset();
    if (plan_.step == Step::kRunJob) {
      ++afterwards.runs;
      plan_.job_name = JobName(workload_, afterwards);
    } else {
      ++afterwards.generation;
    }
  }

  const Facts& facts_;
  const Workload& workload_;
  const Settings& settings_;
  const Record* stored_;
  Record record_;
  Plan plan_;
};

}  // namespace

bool IsOfInterest(const Workload& workload, const Settings& settings) {
  return workload.policy.follows_any() || !workload.policy.mistakes.empty() ||
         PausedAt(workload, settings) != nullptr;
}

Plan Decide(const Facts& facts, const Settings& settings) {
  const std::optional<Record> stored = RecordFor(facts);
  return Planner(facts, stored ? &*stored : nullptr, settings).Run();
}

Completion Complete(const Plan& plan, const Patched& patched, bool sources_changed) {
  Completion completion{plan.afterwards, plan.memo_afterwards};
  if (plan.step != Step::kEditTemplate && plan.step != Step::kRestartPods) return completion;
  completion.record.shape = sources_changed ? "" : patched.shape;
  if (sources_changed) completion.record.generation = 0;
  completion.memo.rolled_by = patched.revision;
  return completion;
}

}  // namespace hotconf::reloader
