#include "agent/roles/reloader/role/controller.h"

#include <algorithm>
#include <utility>

namespace hotconf::reloader {
namespace {

// Lists that no change calls for take no more than a small share of the time.
constexpr int kSweepFactor = 100;
constexpr Duration kShortestSweep = std::chrono::seconds(30);
constexpr Duration kLongestSweep = std::chrono::minutes(10);
constexpr int kRetryFactor = 10;
constexpr Duration kRetryInterval = std::chrono::seconds(10);
// After this long, a kind that cannot be listed no longer keeps the history of the sources alive.
constexpr Duration kPatience = std::chrono::minutes(10);

}  // namespace

Controller::Controller(kube::Client& client, net::HttpClient& http, Log& log,
                       const RoleOptions& options, Tally& tally, std::function<bool()> may_write)
    : client_(client),
      logger_(log.Get("reloader")),
      options_(options),
      tally_(tally),
      writer_(client, std::move(may_write)),
      reporter_(client, http, log, options, tally),
      timer_(client.loop()) {
  if (!options.webhook_url.empty()) {
    OnLedgerOpen();
    return;
  }
  unsurveyed_ = options.reach.scopes();
  ledger_.emplace(writer_, logger_, options, [this] { OnLedgerOpen(); });
  WarnOfOpenShift();
}

void Controller::OnLedgerOpen() {
  for (const std::string& scope : options_.reach.scopes()) agenda_.Add(scope, Clock::now());
  if (sources_) return Schedule();
  sources_.emplace(
      client_, logger_, options_, ledger_ ? ledger_->horizon() : Horizon(),
      Sources::Handlers{
          .on_change = [this](const std::string& ns, SourceKind kind, const Content* before,
                              const Content* after) { OnSourceChange(ns, kind, before, after); },
          .on_sight = [this](const std::string& scope) { LookAt(scope, {}); }});
  if (!ledger_) return;
  errands_.emplace(
      Errands::Parts{options_.settings, writer_, *ledger_, *sources_, reporter_, tally_},
      Errands::Handlers{.look_again =
                            [this](const std::string& ns, std::optional<WallTime> when) {
                              when ? LookAt(ns, *when - WallNow()) : Retry(ns);
                            },
                        .on_finish = [this] { CloseRounds(); }});
}

void Controller::OnSourceChange(const std::string& ns, SourceKind kind, const Content* before,
                                const Content* after) {
  reporter_.SourceChanged(kind, before, after, sources_->Selects(ns));
  agenda_.Hasten(ns);
  LookAt(ns, options_.settings.settle);
}

void Controller::LookAt(const std::string& scope, Duration after) {
  agenda_.Add(scope, Clock::now() + after);
  Schedule();
}

void Controller::Retry(const std::string& scope) {
  agenda_.AddRetry(scope, Clock::now(), std::max(kRetryInterval, kRetryFactor * survey_time_));
  Schedule();
}

void Controller::Schedule() {
  const std::optional<Clock::time_point> next = agenda_.next();
  if (!next || survey_ || draining_ || !sources_->ready()) return;
  timer_.Start(std::max(Duration(), Duration(*next - Clock::now())), [this] { BeginRound(); });
}

void Controller::BeginRound() {
  const std::optional<std::string> scope =
      agenda_.Take(Clock::now(), /*may_take_all=*/options_.reach.namespaces.empty());
  if (!scope) return Schedule();
  if (!errands_ ||
      (!scope->empty() && !sources_->Selects(*scope) && ledger_->WorkloadsIn(*scope).empty())) {
    sources_->Trim(*scope, sources_->serial());
    return Schedule();
  }
  Round round{*scope, sources_->serial(), sources_->HorizonOf(*scope), errands_->busy(),
              Clock::now()};
  survey_ =
      std::make_unique<Survey>(client_, options_, *scope,
                               [this, begun = std::move(round)](const Survey::Findings& findings) {
                                 OnSurveyed(begun, findings);
                                 survey_.reset();
                                 CloseRounds();
                                 Schedule();
                               });
}

void Controller::OnSurveyed(const Round& round, const Survey::Findings& findings) {
  std::map<WorkloadKind, uint64_t> scanned;
  for (const auto& [key, workload] : findings.workloads) {
    ++scanned[key.kind];
    if (!round.busy.contains(key)) errands_->Consider(workload, round.serial);
  }
  errands_->ConsiderGone(round.scope, [&](const WorkloadKey& key) {
    return findings.workloads.contains(key) || findings.failures.contains(key.kind) ||
           round.busy.contains(key);
  });
  bool whole = NoteFailures(round.scope, findings.failures);
  for (const WorkloadKey& key : round.busy) {
    if (!Covers(round.scope, key.ns)) continue;
    whole = false;
    Retry(key.ns);
  }
  if (whole) open_rounds_.try_emplace(round.scope, Round{round.scope, round.serial, round.horizon});

  const Duration took = Clock::now() - round.began;
  if (options_.reach.ScopeOf(round.scope) == round.scope) {
    if (findings.failures.empty()) survey_time_ = took;
    unsurveyed_.erase(round.scope);
    LookAt(round.scope, std::clamp(kSweepFactor * took, kShortestSweep, kLongestSweep));
  }
  for (const auto& [kind, count] : scanned) {
    tally_.Count(Tally::Counter::kScanned, {{"kind", std::string(ApiOf(kind).name)}}, count);
  }
  const Metrics::Labels result = {{"result", findings.failures.empty() ? "success" : "error"}};
  tally_.Count(Tally::Counter::kReconciles, result);
  tally_.Time(Tally::Timing::kReconcile, took, result);
}

// Returns false if one of them is worth waiting for.
bool Controller::NoteFailures(const std::string& scope,
                              const std::map<WorkloadKind, Error>& failures) {
  bool whole = true;
  for (const WorkloadKind kind : options_.reach.workloads) {
    const std::pair key(options_.reach.ScopeOf(scope), kind);
    const auto failure = failures.find(kind);
    if (failure == failures.end()) {
      if (failing_.erase(key) > 0) logger_.Info("listing again", {{"kind", ApiOf(kind).name}});
      continue;
    }
    tally_.Count(Tally::Counter::kErrors, {{"type", "list_workloads"}});
    const auto [since, is_new] = failing_.try_emplace(key, Clock::now());
    if (is_new) {
      logger_.Warn("cannot list a kind of workload; its restarts wait until it can",
                   {{"kind", ApiOf(kind).name}, {"error", failure->second.message}});
    }
    whole = whole && Clock::now() - since->second > kPatience;
  }
  if (!whole) Retry(scope);
  return whole;
}

// Once every workload has a record of what it began with, the versions before are of no more use.
void Controller::CloseRounds() {
  std::erase_if(open_rounds_, [this](const auto& open) {
    const Round& round = open.second;
    const auto busy = errands_->busy().lower_bound({.ns = round.scope});
    if (draining_ || (busy != errands_->busy().end() && Covers(round.scope, busy->ns)))
      return false;
    sources_->Trim(round.scope, round.serial);
    ledger_->Advance(round.horizon);
    return true;
  });
}

void Controller::WarnOfOpenShift() {
  openshift_ = client_.Send({.path = "/apis/apps.openshift.io/v1"},
                            [this](const Result<kube::ApiResponse>& answer) {
                              if (StatusOf(answer) != 200) return;
                              logger_.Warn("OpenShift's DeploymentConfigs are not restarted");
                            });
}

bool Controller::caught_up() const {
  return sources_ && sources_->ready() && unsurveyed_.empty() &&
         (!errands_ || (errands_->busy().empty() && ledger_->flushed()));
}

Controller::Gauges Controller::gauges() const {
  return {.queued = agenda_.CountDue(Clock::now()) + (errands_ ? errands_->queued() : 0),
          .degraded = (ledger_ && ledger_->faulty()) || (sources_ && sources_->faulty()) ||
                      !failing_.empty()};
}

void Controller::Drain() {
  draining_ = true;
  timer_.Stop();
  survey_.reset();
  if (errands_) errands_->Drain();
}

bool Controller::idle() const {
  return reporter_.idle() && (!errands_ || (errands_->busy().empty() && ledger_->flushed()));
}

}  // namespace hotconf::reloader
