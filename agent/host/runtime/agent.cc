#include "agent/host/runtime/agent.h"

#include <algorithm>

#include "base/core/hash.h"

namespace hotconf {
namespace {

EngineConfig EngineConfigFor(const AgentFile& file, const RolePlans& plans,
                             const Cluster& cluster) {
  EngineConfig config = file.engine;
  config.rules = file.RulesFor(plans);
  config.cluster = cluster.client;
  config.fleet.node = cluster.node_name;
  return config;
}

EngineCalls CallsOf(Engine& engine) {
  const auto release = [&engine](const std::function<void(const Errors&)>& done) {
    engine.Release([done](const ReloadOutcome& outcome) { done(outcome.errors); });
  };
  return {release, std::bind_front(&Engine::ReportFailure, &engine),
          std::bind_front(&Engine::Preview, &engine)};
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
  content_ = file.content;
  fixed_ = FixedSettingsOf(file);

  engine_ = std::make_unique<Engine>(
      loop_, http_, log_, EngineConfigFor(file, file.roles, **cluster),
      Engine::Options{.state = state_.get(),
                      .on_snapshot =
                          [this](const SnapshotPtr& snapshot) {
                            if (stopping_) return;
                            roles_.ForEach([&](Role& role) { role.OnSnapshot(snapshot); });
                          },
                      .on_status = [this] { Changed(); },
                      .on_fatal = options_.on_fatal});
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
                                      .changed = [this] { Changed(); }});
  RolePlans plans = file.roles;
  if (options_.once) {
    std::erase_if(plans, [](const auto& role) { return role.second->listens(); });
  }
  roles_.Apply(plans, *host_);
  return roles_.start_failures();
}

void Agent::Reload(Engine::Done done) {
  loader_.Submit(
      [load = options_.load] {
        Errors errors;
        auto file = std::make_shared<const AgentFile>(load(errors));
        return std::pair(std::move(file), std::move(errors));
      },
      [this, answer = std::move(done)](const auto& loaded) {
        if (!loaded.second.empty()) return RefuseFile(loaded.second, answer);
        Reconfigure(loaded.first, answer);
      });
}

void Agent::Resume(Engine::Done done) {
  engine_->Resume([this, answer = std::move(done)](const ReloadOutcome& outcome) {
    if (!stopping_) roles_.ForEach(&Role::Retry);
    answer(outcome);
  });
}

void Agent::Stop(const std::function<void()>& done) {
  stopping_ = true;
  Changed();
  roles_.Stop(done);
}

AgentHealth Agent::health() const {
  EngineStatus engine = engine_->Status();
  AgentHealth health{std::move(engine.waiting_for), std::move(engine.problems),
                     engine.last_rejection.has_value()};
  RoleHealth roles = roles_.health();
  for (std::string& awaited : roles.waiting_for) health.waiting_for.push_back(std::move(awaited));
  for (Error& problem : roles.problems) health.problems.push_back(std::move(problem));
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
  std::vector<Hold> holds = snapshot.holds;
  holds.insert(holds.end(), held_settings_.begin(), held_settings_.end());
  return holds;
}

void Agent::Reconfigure(const std::shared_ptr<const AgentFile>& file, const Engine::Done& done) {
  const Result<ClusterPtr> cluster = cluster_.For(*file);
  if (!cluster.ok()) return RefuseFile({cluster.error()}, done);
  const RolePlans plans = PlansInForce(roles_.plans(), file->roles);
  const uint64_t reading = ++readings_;
  engine_->Reconfigure(
      EngineConfigFor(*file, plans, **cluster),
      [this, file, plans, cluster, reading](const rollout::FleetOptions& fleet) {
        if (reading == readings_) file_refused_ = false;
        Adopt(*file, plans, *cluster, fleet);
      },
      [this, file, done, reading](const ReloadOutcome& outcome) {
        if (reading == readings_)
          file_refused_ = !outcome.errors.empty() && file->content != content_;
        if (!stopping_) roles_.ForEach(&Role::Retry);
        Changed();
        if (done) done(outcome);
      });
}

void Agent::RefuseFile(const Errors& errors, const Engine::Done& done) {
  ++readings_;
  file_refused_ = true;
  engine_->RecordRejection(errors);
  if (done) done({engine_->store().Current(), errors});
}

void Agent::Adopt(const AgentFile& file, const RolePlans& plans, const ClusterPtr& cluster,
                  const rollout::FleetOptions& fleet) {
  const bool new_cluster = cluster_.Commit(cluster);
  if (stopping_) return;
  content_ = file.content;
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
  roles_.Apply(plans, *host_);
  for (const Observer& observer : observers_) {
    if (observer.on_file) observer.on_file(file);
  }
}

// Many things may change in one turn of the loop; observers hear of them once.
void Agent::Changed() {
  if (tell_observers_.active()) return;
  tell_observers_.Start(Duration::zero(), [this] {
    for (const Observer& observer : observers_) {
      if (observer.on_change) observer.on_change();
    }
  });
}

}  // namespace hotconf
