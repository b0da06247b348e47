#include "agent/host/runtime/agent.h"

#include <algorithm>

#include "base/core/hash.h"

namespace hotconf {
namespace {

EngineConfig EngineConfigFor(const AgentFile& file, const RolePlans& plans,
                             const std::string& node) {
  EngineConfig config = file.engine;
  config.rules = file.RulesFor(plans);
  config.fleet.node = node;
  return config;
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
  if (Result<void> connected = Connect(file); !connected.ok()) return {connected.error()};
  content_ = file.content;
  fixed_ = FixedSettingsOf(file);

  engine_ = std::make_unique<Engine>(
      Connections{loop_, http_, kube_.get()}, log_, EngineConfigFor(file, file.roles, node_name_),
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
                                      .engine = *engine_,
                                      .services = services_,
                                      .http = http_,
                                      .kube = kube_.get(),
                                      .state_dir = file.state_dir,
                                      .node_name = NodeName(file),
                                      .hash_key = state_ ? state_->hash_key() : RandomHex(32),
                                      .once = options_.once,
                                      .changed = [this] { Changed(); }});
  RolePlans plans = file.roles;
  if (options_.once) {
    std::erase_if(plans, [](const auto& role) { return role.second->fixed().contains("listen"); });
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
  AgentHealth health{engine_->WaitingFor(), engine_->Problems(),
                     engine_->last_rejection().has_value()};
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

Result<void> Agent::Connect(const AgentFile& file) {
  if (Result<void> named = CheckNodeName(file); !named.ok()) return named;
  // A client that only a refused file asked for gives way, so that the file can be mended.
  const bool in_use = kube_ && (!untried_kubernetes_ || reloads_under_way_ > 0);
  if (in_use && node_name_.empty() &&
      std::ranges::any_of(file.engine.sources, &SourceSpec::per_node)) {
    return Error{
        "`when` and `rollout` need this node's name, which hotconf started without; restart it"};
  }
  if (in_use || !file.kubernetes) return {};
  Result<std::unique_ptr<kube::Client>> client =
      kube::Client::Open(loop_, http_, log_, *file.kubernetes);
  if (!client.ok()) return client.error();
  if (engine_) {
    engine_->UseCluster(**client);
    untried_kubernetes_ = file.kubernetes_text;
  }
  kube_ = *std::move(client);
  node_name_ = NodeName(file);
  return {};
}

void Agent::Reconfigure(const std::shared_ptr<const AgentFile>& file, const Engine::Done& done) {
  if (Result<void> connected = Connect(*file); !connected.ok()) {
    return RefuseFile({connected.error()}, done);
  }
  const RolePlans plans = PlansInForce(roles_.plans(), file->roles);
  const uint64_t reading = ++readings_;
  ++reloads_under_way_;
  engine_->Reconfigure(
      EngineConfigFor(*file, plans, node_name_),
      [this, file, plans, reading] {
        if (reading == readings_) file_refused_ = false;
        Adopt(*file, plans);
      },
      [this, file, done, reading](const ReloadOutcome& outcome) {
        --reloads_under_way_;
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

void Agent::Adopt(const AgentFile& file, const RolePlans& plans) {
  if (stopping_) return;
  content_ = file.content;
  if (file.kubernetes && untried_kubernetes_) {
    // Roles that started without a cluster go on without it, so for them this is a held change.
    if (roles_.plans().empty()) {
      host_->kube = kube_.get();
      host_->node_name = node_name_;
      fixed_["kubernetes"] = *untried_kubernetes_;
    }
    untried_kubernetes_.reset();
  }
  SetFleetSettings(engine_->FleetOptionsInForce(), fixed_);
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
