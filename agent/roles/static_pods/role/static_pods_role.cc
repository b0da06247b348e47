#include "agent/roles/static_pods/role/static_pods_role.h"

#include <algorithm>
#include <chrono>
#include <variant>

#include "agent/roles/static_pods/role/decision.h"
#include "watchers/file/file_source.h"

namespace hotconf::staticpods {
namespace {

TimePoint Now() { return std::chrono::steady_clock::now(); }

void LogNew(const Logger& logger, std::string_view text, const Errors& before, const Errors& now) {
  for (const Error& error : now) {
    if (std::ranges::find(before, error) == before.end()) {
      logger.Warn(text, {{"detail", error.ToString()}});
    }
  }
}

std::string LeaseNamespaceOf(const std::string& default_namespace, const Options& options) {
  return options.lease_namespace.empty() ? default_namespace : options.lease_namespace;
}

}  // namespace

void StaticPodsPlan::AddRights(kube::Rights& rights) const {
  kube::WatchedLease::AddRights(LeaseNamespaceOf(rights.default_namespace(), options),
                                options.lease_name, rights);
}

MemoryFile StaticPodsRole::MemoryFileFor(const Host& host, const Options& options) {
  // No component's name has an underscore.
  return {host.state_dir / "static-pods" / "_lease.json",
          LeaseNamespaceOf(host.kube->default_namespace(), options) + "/" + options.lease_name};
}

StaticPodsRole::StaticPodsRole(const Host& host, const Options& options, std::string node,
                               const Result<LeaseMemory>& memory)
    : host_(host),
      options_(options),
      logger_(host.log.Get("staticpods")),
      state_{.node = std::move(node), .run = FormatTime(WallNow(), 6)},
      surveyor_(options, host.state_dir / "static-pods", host.hash_key),
      worker_(host.loop),
      socket_reader_(host.loop),
      next_round_(host.loop),
      retry_(host.loop) {
  Tune(options);
  const auto watch = [&](const std::filesystem::path& folder, bool recursive) {
    return OpenFileSource(host.loop, {.path = folder, .directory = true, .recursive = recursive},
                          options.limits, [this] { OnInputChanged(); });
  };
  manifest_watch_ = watch(options.directory, false);
  if (!options.patch_directory.empty()) patch_watch_ = watch(options.patch_directory, true);
  if (host.kube != nullptr) {
    JoinLease(memory);
  } else {
    logger_.Warn(
        "no API server: static pods change without waiting for a turn, and other nodes "
        "do not learn of a failure");
  }
  Refresh();  // A change that a crash cut short is seen through before any configuration arrives.
}

void StaticPodsRole::JoinLease(const Result<LeaseMemory>& memory) {
  const std::string ns = LeaseNamespaceOf(host_.kube->default_namespace(), options_);
  memory_file_ = MemoryFileFor(host_, options_);
  NodeState::Shared& shared = state_.shared.emplace(NodeState::Shared{});
  if (memory.ok()) {
    shared.memory = saved_memory_ = *memory;
  } else {
    logger_.Warn("the copy of the Lease is not used", {{"detail", memory.error().ToString()}});
  }
  lease_ = std::make_unique<kube::WatchedLease>(*host_.kube, ns, options_.lease_name,
                                                [this] { OnLease(); });
}

void StaticPodsRole::Tune(const Options& options) {
  options_.verify = options.verify;
  options_.retry_interval = options.retry_interval;
  options_.halts_kept = options.halts_kept;
  options_.allow_unverified = blind() ? options_.components : options.allow_unverified;
}

void StaticPodsRole::OnSnapshot(const SnapshotPtr& snapshot) {
  snapshot_ = snapshot;
  OnInputChanged();
}

void StaticPodsRole::Reconfigure(const RolePlan& plan) {
  Tune(dynamic_cast<const StaticPodsPlan&>(plan).options);
}

void StaticPodsRole::Retry() {
  for (const std::string& component : options_.components) {
    steps_.push_back({component, ForgetInconclusiveStep{}});
    // With a Lease, a failure is everyone's, and only `static-pods clear-halts` ends it.
    if (!lease_) steps_.push_back({component, ForgetFailureStep{}});
  }
  if (patch_watch_) {
    ++patch_rereads_;
    patch_watch_->Refresh([this] {
      --patch_rereads_;
      OnInputChanged();
    });
  }
  OnInputChanged();
}

void StaticPodsRole::OnInputChanged() {
  ++input_;
  Refresh();
}

void StaticPodsRole::Refresh() {
  stale_ = true;
  if (!surveying_) StartSurvey();
}

void StaticPodsRole::StartSurvey() {
  // If it fired during each slow survey, each would be stale and nothing would ever be decided.
  retry_.Stop();
  stale_ = false;
  surveying_ = true;
  SurveyInput input{.snapshot = snapshot_,
                    .allow_unverified = options_.allow_unverified,
                    .steps = std::exchange(steps_, {})};
  if (patch_watch_) input.patch_folder = patch_watch_->state();
  worker_.Submit([this, input] { return surveyor_.Run(input); },
                 [this, began = input_](Survey survey) { OnSurvey(std::move(survey), began); });
}

void StaticPodsRole::OnSurvey(Survey survey, uint64_t input) {
  surveying_ = false;
  surveyed_input_ = input;
  LogNew(logger_, "the patch folder is refused", patch_findings_.errors,
         survey.patch_folder.errors);
  const ComponentStatus unseen;
  bool blocked = false;
  for (size_t i = 0; i < survey.components.size(); ++i) {
    const ComponentStatus& before = state_.components.empty() ? unseen : state_.components[i];
    const ComponentStatus& now = survey.components[i];
    LogNew(logger_, "a static pod cannot be changed", before.problems, now.problems);
    LogNew(logger_, "a note on " + now.component, before.notes, now.notes);
    blocked = blocked || !now.problems.empty();
  }
  patch_findings_ = std::move(survey.patch_folder);
  state_.SeeComponents(std::move(survey.components));
  // The folder's watch passes over backups such as "etcd.yaml.bak", which the kubelet does load.
  if (blocked || (!host_.once && !state_.any_pending())) {
    retry_.Start(options_.retry_interval, [this] { Refresh(); });
  }
  WatchWrites();
  if (stale_) StartSurvey();
  Advance();
}

void StaticPodsRole::OnLease() {
  Result<kube::Lease> lease = lease_->current();
  state_.SeeLease(lease.ok() ? std::optional(*std::move(lease)) : std::nullopt, options_.halts_kept,
                  Now());
  Advance();
}

// The worker keeps order, so a halt is in this file before the ledger forgets it.
void StaticPodsRole::SaveMemory() {
  if (saved_memory_ == state_.shared->memory && !save_fault_) return;
  saved_memory_ = state_.shared->memory;
  worker_.Submit([file = memory_file_, memory = saved_memory_] { return file.Save(memory); },
                 [this](const Result<void>& saved) {
                   save_fault_ = saved.ok() ? std::nullopt : std::optional(saved.error());
                   host_.changed();
                 });
}

void StaticPodsRole::StartProbes() {
  next_round_.Stop();
  round_epoch_ = state_.epoch;
  round_ = std::make_unique<ProbeRound>(
      host_.loop, host_.http, blind() ? std::vector<ComponentStatus>() : state_.components,
      options_.verify.probe_timeout, [this](const ProbeResults& results) {
        const Errors before = IllnessOf(state_);
        state_.SeeProbes(round_epoch_, results, options_.verify.hold, Now());
        LogNew(logger_, "a static pod is ill", before, IllnessOf(state_));
        round_.reset();
        Advance();
      });
}

void StaticPodsRole::Advance() {
  if (lease_) {
    state_.shared->writing = lease_->writing();
    SaveMemory();
  }
  if (!surveying_) {
    Decision decision = Decide(state_, options_, Now());
    if (lease_) {
      lease_->Ensure([claim = std::move(decision.claim)](kube::Lease& lease) {
        return claim.ApplyTo(lease, WallNow());
      });
    }
    if (round_epoch_ != state_.epoch) {
      StartProbes();
    } else if (!round_ && (!next_round_.active() || decision.probe_interval < probe_interval_)) {
      probe_interval_ = decision.probe_interval;
      next_round_.Start(probe_interval_, [this] { StartProbes(); });
    }
    for (Step& step : decision.steps) {
      if (const auto* begin = std::get_if<BeginStep>(&step.action)) {
        logger_.Info("changing a static pod",
                     {{"component", step.component}, {"digest", begin->digest}});
      }
      steps_.push_back(std::move(step));
    }
    if (!steps_.empty()) StartSurvey();
  }
  host_.changed();
}

void StaticPodsRole::WatchWrites() {
  for (const ComponentStatus& status : state_.components) {
    if (!status.pending) {
      watches_.erase(status.component);
      continue;
    }
    Watch& watch = watches_[status.component];
    if (std::exchange(watch.serial, status.pending->serial) == status.pending->serial) continue;
    Expectation expected;
    if (!blind()) expected.probes = status.probes;
    if (!status.pending->restoring) expected.replaced = status.pending->listeners;
    watch.health = std::make_unique<HealthWatch>(
        host_.loop, host_.http, socket_reader_, blind() ? Timing{.hold = {}} : options_.verify,
        std::move(expected),
        [this, status](const Result<void>& verdict) { OnVerdict(status, verdict); });
  }
}

void StaticPodsRole::OnVerdict(const ComponentStatus& status, const Result<void>& verdict) {
  const ComponentStatus::Pending& pending = status.pending.value();
  if (verdict.ok()) {
    const size_t probes = blind() ? 0 : status.probes.size();
    logger_.Info(pending.restoring ? "a static pod is back on its previous manifest"
                                   : "a static pod has changed",
                 {{"component", status.component}, {"probes", probes}});
    if (!pending.restoring) ++outcomes_[probes > 0 ? "confirmed" : "unverified"];
    watches_[status.component].serial = 0;  // If the ledger cannot be stored, it starts again.
    steps_.push_back({status.component, ConfirmStep{pending.serial}});
  } else {
    const halt::Halt failure{.subject = status.component,
                             .node = state_.node,
                             .reason = verdict.error().message,
                             .time = WallNow()};
    logger_.Error("restoring the previous manifest of a static pod",
                  {{"component", status.component}, {"reason", failure.reason}});
    ++outcomes_["restored"];
    steps_.push_back({status.component, RestoreStep{pending.serial, failure}});
  }
  Refresh();
}

}  // namespace hotconf::staticpods
