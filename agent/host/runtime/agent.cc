#include "agent/host/runtime/agent.h"

#include <algorithm>
#include <utility>

#include "agent/child/supervisor.h"
#include "base/core/hash.h"
#include "base/core/passing_faults.h"
#include "config/output_holds.h"

namespace hotconf {
namespace {

template <typename T>
struct Reading {
  T value;
  Errors errors;
  bool interrupted = false;  // The errors may be those of a passing fault.
};

template <typename Read>
auto Attempted(const Read& read) {
  const PassingFaults faults;
  Errors errors;
  auto value = read(errors);
  const bool interrupted = !errors.empty() && faults.first();
  return Reading<decltype(value)>{std::move(value), std::move(errors), interrupted};
}

EngineConfig EngineConfigFor(const AgentFile& file, const RolePlans& plans,
                             const Cluster& cluster) {
  EngineConfig config = file.engine;
  config.rules = file.RulesFor(plans);
  config.cluster = cluster.client;
  config.fleet.node = cluster.node_name;
  return config;
}

EngineCalls CallsOf(Engine& engine) {
  const auto release = [&engine](std::vector<OutputValue> values,
                                 const std::function<void(const Errors&)>& done) {
    engine.Release([done](const ReloadOutcome& outcome) { done(outcome.errors); },
                   std::move(values));
  };
  return {release, std::bind_front(&Engine::ReportFailure, &engine),
          std::bind_front(&Engine::Preview, &engine)};
}

std::vector<OutputFinding> FindingsOf(const std::vector<OutputStatus>& outputs) {
  std::vector<OutputFinding> findings(outputs.size());
  std::ranges::transform(outputs, findings.begin(), &OutputStatus::finding);
  return findings;
}

}  // namespace

Agent::Agent(Loop& loop, Log& log, Options options)
    : loop_(loop), log_(log), options_(std::move(options)), http_(loop), loader_(loop) {}

Agent::~Agent() = default;

Errors Agent::Start(const AgentFile& file) {
  if (!file.state_dir.empty()) {
    Result<std::unique_ptr<StateDir>> state = StateDir::Open(file.state_dir);
    if (!state.ok()) return {state.error()};
    state_ = *std::move(state);
  }
  const Result<ClusterPtr> cluster = cluster_.For(file);
  if (!cluster.ok()) return {cluster.error()};
  cluster_.Commit(*cluster);
  file_ = std::make_shared<const AgentFile>(file);
  fixed_ = FixedSettingsOf(file);

  EngineConfig config = EngineConfigFor(file, file.roles, **cluster);
  config.fleet.read_only = options_.once;
  engine_ = std::make_unique<Engine>(
      loop_, http_, log_, std::move(config),
      Engine::Options{.state = state_.get(),
                      .on_snapshot = std::bind_front(&Agent::OnSnapshot, this),
                      .on_status =
                          [this] {
                            TellRolesOfSources();
                            Changed();
                          },
                      .on_fatal = options_.on_fatal,
                      .findings = [this] { return FindingsOf(roles_.outputs()); },
                      .retry_outputs = [this] { roles_.ForEach(&Role::Retry); },
                      .add_issued =
                          [this](IssuedObjects& objects) {
                            roles_.ForEach([&](Role& role) { role.AddIssuedInUse(objects); });
                          }});
  host_ = std::make_unique<Host>(Host{.loop = loop_,
                                      .log = log_,
                                      .store = engine_->store(),
                                      .engine = CallsOf(*engine_),
                                      .services = services_,
                                      .http = http_,
                                      .kube = (*cluster)->client.get(),
                                      .state_dir = file.state_dir,
                                      .node_name = NodeName(file),
                                      .hash_key = state_ ? state_->hash_key() : RandomHex(32),
                                      .once = options_.once,
                                      .changed =
                                          [this] {
                                            engine_->OnFindings();
                                            Changed();
                                          },
                                      .child = options_.child});
  RolePlans plans = file.roles;
  if (options_.once) {
    std::erase_if(plans, [](const auto& role) { return role.second->listens(); });
  }
  roles_.Apply(plans, *host_);
  if (!options_.once) plan_files_.Follow(plans, file.limits);
  return roles_.start_failures();
}

void Agent::Reload(Engine::Done done) {
  backoff_.Reset();
  Load(/*again=*/false, std::move(done));
}

void Agent::Load(bool again, Engine::Done done) {
  ++reconfigurations_;
  load_retry_.Stop();
  loader_.Submit(
      [load = options_.load] {
        return Attempted(
            [&](Errors& errors) { return std::make_shared<const AgentFile>(load(errors)); });
      },
      [this, again, asker = std::move(done)](Reading<std::shared_ptr<const AgentFile>> file) {
        const Engine::Done answer = [this, asker](const ReloadOutcome& outcome) {
          EndReconfiguration();
          if (asker) asker(outcome);
        };
        if (file.errors.empty()) {
          const PassingFaults faults;
          const Result<ClusterPtr> cluster = cluster_.For(*file.value);
          if (cluster.ok()) return Reconfigure(file.value, *cluster, answer);
          file.errors = {cluster.error()};
          file.interrupted = faults.first().has_value();
        }
        if (file.interrupted) {
          LoadAgainSoon();
          if (again) return EndReconfiguration();
          file.errors.back().message += "; the reload will be tried again";
        }
        RefuseFile(file.errors, answer);
      });
}

void Agent::LoadAgainSoon() {
  load_retry_.Start(backoff_.Next(), [this] {
    if (!stopping_) Load(/*again=*/true, nullptr);
  });
}

void Agent::Resume(Engine::Done done) {
  engine_->Resume([this, answer = std::move(done)](const ReloadOutcome& outcome) {
    if (!stopping_) roles_.ForEach(&Role::Retry);
    answer(outcome);
  });
}

void Agent::Release(const ReleaseRequest& request, const Engine::Done& done) {
  if (request.keys.empty() && request.output.empty()) return engine_->Release(done);
  const SnapshotPtr snapshot = engine_->store().Current();
  Result<std::vector<OutputValue>> values = ValuesToRelease(request, *snapshot);
  values.ok() ? engine_->Release(done, *std::move(values)) : done({snapshot, {values.error()}});
}

void Agent::Stop(const std::function<void()>& done) {
  stopping_ = true;
  Changed();
  roles_.Stop(done);
}

AgentHealth Agent::health() const {
  AgentHealth health = HealthWithoutChild();
  if (health.ready() && options_.child != nullptr && !IsServing(options_.child->life())) {
    health.waiting_for.emplace_back("the program to run");
  }
  return health;
}

AgentHealth Agent::HealthWithoutChild() const {
  EngineStatus engine = engine_->Status();
  AgentHealth health{std::move(engine.waiting_for), std::move(engine.problems),
                     engine.last_rejection.has_value()};
  RoleHealth roles = roles_.health();
  for (std::string& awaited : roles.waiting_for) health.waiting_for.push_back(std::move(awaited));
  // A program goes on with the files that it has, and its pod must not drop out of service.
  if (engine.held_back && !options_.once && roles_.plans().size() == 1) {
    const std::vector<OutputStatus> outputs = roles_.outputs();
    if (!outputs.empty() && std::ranges::all_of(outputs, &OutputStatus::intact)) {
      health.waiting_for.clear();
      health.problems.push_back(
          {"a paced secret was not saved and has changed since, so no files change until this node "
           "may take it; `persistSecrets` avoids that"});
    }
  }
  for (Error& problem : roles.problems) {
    if (std::ranges::count(health.problems, problem) == 0)
      health.problems.push_back(std::move(problem));
  }
  if (stopping_) health.waiting_for.emplace_back("the agent to stop");
  // A later edit of a source may well succeed, and that must not hide this.
  if (file_refused_) {
    health.problems.push_back({.message = "its last reload was rejected, so the earlier one is in "
                                          "force; see `hotconf history`, mend it and reload",
                               .source = "the agent file"});
  }
  return health;
}

std::vector<Hold> Agent::PendingRestart(const Snapshot& snapshot) const {
  std::vector<Hold> holds = AllHolds(snapshot);
  holds.insert(holds.end(), held_settings_.begin(), held_settings_.end());
  return holds;
}

void Agent::Reconfigure(const std::shared_ptr<const AgentFile>& file, const ClusterPtr& cluster,
                        const Engine::Done& done) {
  const RolePlans plans = PlansInForce(roles_.plans(), file->roles);
  const uint64_t reading = ++readings_;
  engine_->Reconfigure(
      EngineConfigFor(*file, plans, *cluster),
      [this, file, plans, cluster, reading](const rollout::FleetOptions& fleet) {
        if (reading == readings_) file_refused_ = false;
        Adopt(*file, plans, cluster, fleet);
      },
      [this, file, done, reading](const ReloadOutcome& outcome) {
        if (reading == readings_)
          file_refused_ = !outcome.errors.empty() && file->content != file_->content;
        if (!stopping_) roles_.ForEach(&Role::Retry);
        Changed();
        done(outcome);
      });
}

void Agent::RefuseFile(const Errors& errors, const Engine::Done& done) {
  ++readings_;
  file_refused_ = true;
  engine_->RecordRejection(errors);
  done({engine_->store().Current(), errors});
}

void Agent::Adopt(const AgentFile& file, const RolePlans& plans, const ClusterPtr& cluster,
                  const rollout::FleetOptions& fleet) {
  const bool new_cluster = cluster_.Commit(cluster);
  if (stopping_) return;
  file_ = std::make_shared<const AgentFile>(file);
  plans_refused_ = false;
  // Roles that started without a cluster go on without it, so for them this is a held change.
  if (new_cluster && roles_.plans().empty()) {
    host_->kube = cluster->client.get();
    host_->node_name = cluster->node_name;
    fixed_["kubernetes"] = cluster->section;
  }
  SetFleetSettings(fleet, fixed_);
  FixedSettings wanted = FixedSettingsOf(file);
  // A client that is no longer needed just goes unused.
  if (!file.kubernetes && plans.empty() && fixed_.contains("kubernetes")) {
    wanted["kubernetes"] = fixed_["kubernetes"];
  }
  held_settings_ = HoldSettings(fixed_, wanted, held_settings_);
  for (const Hold& hold : held_settings_) WarnOfHold(log_.Get(file.schema.logger), hold);
  const PassingFaults faults;
  roles_.Apply(plans, *host_);
  if (faults.first() && !roles_.start_failures().empty()) LoadAgainSoon();
  plan_files_.Follow(plans, file.limits);
  roles_.ForEach([this](Role& role) { role.OnSources(source_facts_); });  // One may be new.
  for (const Observer& observer : observers_) {
    if (observer.on_file) observer.on_file(file);
  }
}

// The agent file is not read, since an edit of it may be only half done.
void Agent::RereadPlans(bool anyway) {
  if (stopping_ || !file_->reread_roles || (!anyway && !plan_files_.outdated())) return;
  if (reconfigurations_ > 0) {
    reread_again_ = true;
    return;
  }
  ++reconfigurations_;
  loader_.Submit([reread = file_->reread_roles] { return Attempted(reread); },
                 [this](Reading<RolePlans> plans) {
                   OnPlansRead(std::move(plans.value), std::move(plans.errors), plans.interrupted);
                 });
}

void Agent::OnPlansRead(RolePlans plans, Errors errors, bool interrupted) {
  const Result<ClusterPtr> cluster = cluster_.For(*file_);
  if (!cluster.ok()) errors.push_back(cluster.error());
  plans_refused_ = true;
  const bool news = !std::exchange(plans_interrupted_, interrupted) || !interrupted;
  if (interrupted) plans_retry_.Start(backoff_.Next(), [this] { RereadPlans(plans_refused_); });
  if (!errors.empty()) {
    if (news) engine_->RecordRejection(errors, Trigger::kTemplate);
    return EndReconfiguration();
  }
  plans.insert(roles_.plans().begin(), roles_.plans().end());
  const auto adopt = [this, plans](const rollout::FleetOptions&) {
    plans_refused_ = false;
    if (stopping_) return;
    roles_.Apply(plans, *host_);
    plan_files_.Follow(plans, file_->limits);
  };
  engine_->Reconfigure(
      EngineConfigFor(*file_, plans, **cluster), adopt,
      [this](const ReloadOutcome&) { EndReconfiguration(); }, Trigger::kTemplate);
}

void Agent::EndReconfiguration() {
  if (--reconfigurations_ == 0 && std::exchange(reread_again_, false)) RereadPlans(plans_refused_);
}

void Agent::OnSnapshot(const SnapshotPtr& snapshot) {
  if (stopping_) return;
  TellRolesOfSources();
  roles_.ForEach([&](Role& role) { role.OnSnapshot(snapshot); });
  // A template may have been waiting for a key that has now come.
  if (plans_refused_) RereadPlans(/*anyway=*/true);
}

void Agent::TellRolesOfSources() {
  if (!engine_ || roles_.plans().empty()) return;
  EngineStatus status = engine_->Status();
  const SourceFacts facts{status.pin.has_value(), std::move(status.diverged),
                          std::move(status.vacant), std::move(status.activity)};
  if (std::exchange(source_facts_, facts) == facts) return;
  roles_.ForEach([&](Role& role) { role.OnSources(facts); });
}

void Agent::Changed() {
  if (tell_observers_.active()) return;
  tell_observers_.Start(Duration::zero(), [this] {
    child::Supervisor* program = options_.child;
    if (program != nullptr && !program->life().configured && HealthWithoutChild().ready()) {
      program->Begin();
    }
    for (const Observer& observer : observers_) {
      if (observer.on_change) observer.on_change();
    }
  });
}

}  // namespace hotconf
