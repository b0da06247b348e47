#include "agent/roles/static_pods/role/keeper.h"

#include <algorithm>

#include "agent/roles/static_pods/manifests/pod.h"
#include "agent/roles/static_pods/role/turn.h"
#include "watchers/file/file_source.h"

namespace hotconf::staticpods {
namespace {

// A patch folder is shared with kubeadm, so it may be for components that are not ours.
std::vector<std::string> PatchTargets(std::vector<std::string> components) {
  for (const std::string_view name : manifests::kKubeadmComponents) {
    if (std::ranges::find(components, name) == components.end()) components.emplace_back(name);
  }
  return components;
}

Result<void> Forget(Slot& slot, const Goal* /*goal*/) { return slot.ForgetFailure(); }

void LogNew(const Logger& logger, std::string_view text, const Errors& before, const Errors& now) {
  for (const Error& error : now) {
    if (std::ranges::find(before, error) == before.end()) {
      logger.Warn(text, {{"detail", error.ToString()}});
    }
  }
}

}  // namespace

Keeper::Keeper(const Host& host, const Options& options, std::string node)
    : host_(host),
      options_(options),
      node_(std::move(node)),
      tuning_(options),
      logger_(host.log.Get("staticpods")),
      worker_(host.loop),
      retry_(host.loop) {
  for (const std::string& component : options.components) {
    slots_.emplace(component, Slot(component, options, host.state_dir / "static-pods"));
  }
  const auto watch = [&](const std::filesystem::path& folder, bool recursive) {
    return OpenFileSource(host.loop, {.path = folder, .directory = true, .recursive = recursive},
                          options.limits, [this] { Refresh(); });
  };
  manifest_watch_ = watch(options.directory, false);
  if (!options.patch_directory.empty()) patch_watch_ = watch(options.patch_directory, true);
  if (host.kube != nullptr) {
    const std::string& ns = options.lease_namespace;
    lease_ = std::make_unique<kube::WatchedLease>(*host.kube,
                                                  ns.empty() ? host.kube->default_namespace() : ns,
                                                  options.lease_name, [this] { Decide(); });
  } else {
    logger_.Warn(
        "no API server: static pods change without waiting for a turn, and other nodes "
        "do not learn of a failure");
  }
  Refresh();  // A change that a crash cut short is seen through before any configuration arrives.
}

void Keeper::OnSnapshot(const SnapshotPtr& snapshot) {
  snapshot_ = snapshot;
  Refresh();
}

void Keeper::Reconfigure(const RolePlan& plan) {
  tuning_ = dynamic_cast<const StaticPodsPlan&>(plan).options;
}

void Keeper::Retry() {
  // With a Lease, a failure is everyone's, and only `static-pods clear-halts` ends it.
  if (!lease_) {
    for (const std::string& component : options_.components) {
      actions_.emplace_back(component, Forget);
    }
  }
  Refresh();
}

void Keeper::Act(const std::string& component, Action action) {
  actions_.emplace_back(component, std::move(action));
  Refresh();
}

void Keeper::Refresh() {
  stale_ = true;
  if (!surveying_) StartSurvey();
}

void Keeper::StartSurvey() {
  // If it fired during each slow survey, each would be stale and nothing would ever be decided.
  retry_.Stop();
  stale_ = false;
  surveying_ = true;
  Inputs inputs{.snapshot = snapshot_};
  if (patch_watch_) inputs.patch_folder = patch_watch_->state();
  worker_.Submit(
      [this, inputs, actions = std::exchange(actions_, {})] { return RunSurvey(inputs, actions); },
      [this](Survey survey) { OnSurvey(std::move(survey)); });
}

Keeper::Survey Keeper::RunSurvey(const Inputs& inputs, const Actions& actions) {
  Survey survey;
  const Wishes* wishes = inputs.snapshot ? inputs.snapshot->Get<Wishes>() : nullptr;
  std::vector<manifests::Patch> patches;
  if (inputs.patch_folder) {
    patches = ReadPatches(options_.patch_directory, *inputs.patch_folder,
                          PatchTargets(options_.components), options_.limits, survey.patch_folder);
    if (!inputs.patch_folder->loaded || !survey.patch_folder.errors.empty()) wishes = nullptr;
  }
  for (const std::string& component : options_.components) {
    std::optional<Goal> goal;
    if (wishes != nullptr) {
      goal = {.recipe = RecipeFor(wishes->recipes, component, patches),
              .salt = wishes->secret && wishes->salt.empty() ? host_.hash_key : wishes->salt,
              .secret = wishes->secret};
    }
    Slot& slot = slots_.at(component);
    Errors faults;
    for (const auto& [target, action] : actions) {
      if (target != component) continue;
      const Result<void> done = action(slot, goal ? &*goal : nullptr);
      if (!done.ok()) faults.push_back(done.error());
    }
    Outlook& outlook = survey.outlooks.emplace_back(slot.Look(goal ? &*goal : nullptr));
    if (faults.empty()) continue;
    outlook.problems = std::move(faults);
    outlook.differs = false;
  }
  return survey;
}

void Keeper::OnSurvey(Survey survey) {
  surveying_ = false;
  LogNew(logger_, "the patch folder is refused", survey_.patch_folder.errors,
         survey.patch_folder.errors);
  survey_.outlooks.resize(survey.outlooks.size());
  for (size_t i = 0; i < survey.outlooks.size(); ++i) {
    const Outlook& now = survey.outlooks[i];
    LogNew(logger_, "a static pod cannot be changed", survey_.outlooks[i].problems, now.problems);
    LogNew(logger_, "a note on " + now.component, survey_.outlooks[i].notes, now.notes);
    if (!now.problems.empty()) retry_.Start(tuning_.retry_interval, [this] { Refresh(); });
  }
  survey_ = std::move(survey);
  // The folder's watch passes over backups such as "etcd.yaml.bak", which the kubelet does load.
  if (!host_.once && Pending() == nullptr) {
    retry_.Start(tuning_.retry_interval, [this] { Refresh(); });
  }
  WatchHealth();
  if (stale_) StartSurvey();
  Decide();
}

void Keeper::Decide() {
  if (!surveying_) {
    const std::vector<const Outlook*> changes = Changes();
    const halt::Halts shared = SharedHalts();
    Claim claim{.node = node_, .busy = Pending() != nullptr, .halts_kept = tuning_.halts_kept};
    for (const Outlook* change : changes) {
      claim.changes.emplace_back(change->component, change->digest);
    }
    for (const Outlook& outlook : survey_.outlooks) {
      if (!outlook.failure) continue;
      if (halt::FindHalt(shared, outlook.component, outlook.failure->digest) == nullptr) {
        claim.failures.push_back(*outlook.failure);
      } else {
        actions_.emplace_back(outlook.component, Forget);
      }
    }
    if (lease_) {
      lease_->Ensure([claim](kube::Lease& lease) { return claim.ApplyTo(lease, WallNow()); });
    }
    if (!changes.empty() && HasTurn()) {
      logger_.Info("changing a static pod",
                   {{"component", changes[0]->component}, {"digest", changes[0]->digest}});
      // The inputs are those of the last survey, so this is the goal that is not halted.
      actions_.emplace_back(changes[0]->component,
                            [](Slot& slot, const Goal* goal) { return slot.Begin(*goal); });
    }
    if (!actions_.empty()) StartSurvey();
  }
  host_.changed();
}

void Keeper::WatchHealth() {
  const Outlook* pending = Pending();
  const auto write = pending != nullptr ? std::pair(pending->component, pending->pending->serial)
                                        : decltype(watched_)();
  if (std::exchange(watched_, write) == write) return;
  health_watch_.reset();
  if (pending == nullptr) return;
  // On its own, `run --once` prepares a node whose kubelet need not be running.
  const bool blind = host_.once && !lease_;
  health_watch_ = std::make_unique<HealthWatch>(
      host_.loop, host_.http, worker_, blind ? Timing{.hold = {}} : tuning_.verify,
      blind ? Expectation() : pending->pending->expected,
      [this, outlook = *pending](const Result<void>& verdict) { OnVerdict(outlook, verdict); });
}

void Keeper::OnVerdict(const Outlook& outlook, const Result<void>& verdict) {
  const uint64_t serial = outlook.pending->serial;
  const bool restoring = outlook.pending->restoring;
  if (verdict.ok()) {
    logger_.Info(
        restoring ? "a static pod is back on its previous manifest" : "a static pod has changed",
        {{"component", outlook.component}, {"probes", outlook.pending->expected.probes.size()}});
    if (!restoring) ++outcomes_["confirmed"];
    watched_ = {};  // If the ledger cannot be stored, the watch starts again.
    return Act(outlook.component,
               [serial](Slot& slot, const Goal*) { return slot.Confirm(serial); });
  }
  const halt::Halt failure{.subject = outlook.component,
                           .node = node_,
                           .reason = verdict.error().message,
                           .time = WallNow()};
  logger_.Error("restoring the previous manifest of a static pod",
                {{"component", outlook.component}, {"reason", failure.reason}});
  ++outcomes_["restored"];
  Act(outlook.component,
      [serial, failure](Slot& slot, const Goal*) { return slot.Fail(serial, failure); });
}

// An edit stops as a whole: nothing moves while any part of it is refused or has failed. During a
// trial, only that component may change again.
std::vector<const Outlook*> Keeper::Changes() const {
  const Outlook* pending = Pending();
  std::vector<const Outlook*> changes;
  for (const Outlook& outlook : survey_.outlooks) {
    if (outlook.refused || HaltOf(outlook)) return {};
    if (outlook.differs && (pending == nullptr || pending == &outlook)) changes.push_back(&outlook);
  }
  return changes;
}

bool Keeper::HasTurn() const {
  if (!lease_) return true;
  const Result<kube::Lease> lease = lease_->current();
  return !lease_->writing() && lease.ok() && lease->holder == node_ && halt::ReadHalts(*lease).ok();
}

const Outlook* Keeper::Pending() const {
  const auto found = std::ranges::find_if(
      survey_.outlooks, [](const Outlook& outlook) { return outlook.pending.has_value(); });
  return found == survey_.outlooks.end() ? nullptr : &*found;
}

halt::Halts Keeper::SharedHalts() const {
  if (!lease_) return {};
  const Result<kube::Lease> lease = lease_->current();
  if (!lease.ok()) return {};
  Result<halt::Halts> halts = halt::ReadHalts(*lease);
  return halts.ok() ? *std::move(halts) : halt::Halts();
}

std::optional<halt::Halt> Keeper::HaltOf(const Outlook& outlook) const {
  if (!outlook.differs) return std::nullopt;
  if (outlook.failure && outlook.failure->digest == outlook.digest) return outlook.failure;
  const halt::Halts shared = SharedHalts();
  const halt::Halt* found = halt::FindHalt(shared, outlook.component, outlook.digest);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

}  // namespace hotconf::staticpods
