#include "agent/roles/static_pods/role/decision.h"

#include <algorithm>

namespace hotconf::staticpods {
namespace {

bool IsFailing(const NodeState& state, const ComponentStatus& status) {
  const Health health = state.HealthOf(status.component);
  return health == Health::kFalling || health == Health::kDown;
}

bool IsIll(const NodeState& state) {
  return std::ranges::any_of(state.components, [&](const ComponentStatus& status) {
    return state.HealthOf(status.component) != Health::kUp;
  });
}

// One component changes at a time. But one that was ill before its change may be waiting for
// another that is down too, as the API server does for etcd, and that one must be free to go.
bool HoldsBack(const NodeState& state, const ComponentStatus& other,
               const ComponentStatus& change) {
  if (&other == &change) return false;
  if (other.pending && !(other.pending->restoring && other.pending->began_ill)) return true;
  if (other.pending || IsInconclusive(other)) return !IsFailing(state, change);
  return false;
}

bool IsRecovering(const NodeState& state) {
  return std::ranges::any_of(state.components, [&](const ComponentStatus& status) {
    return !status.pending && state.HealthOf(status.component) == Health::kRising;
  });
}

Claim ClaimOf(const NodeState& state, const Options& options, TimePoint now) {
  const NodeState::Shared& shared = state.shared.value();
  Claim claim{.node = state.node,
              .call = state.own_call(),
              .memory = shared.memory,
              .halts_kept = options.halts_kept};
  claim.drop_silent = shared.call == claim.call &&
                      now - shared.call_seen >= options.verify.probe_timeout + kTimeToWrite;
  if (state.freshly_probed()) claim.answer = {shared.call, state.Down()};
  const std::vector<const ComponentStatus*> changes = Changes(state);
  if (!changes.empty() && !IsRecovering(state)) {
    claim.stake = StakeOf(state, *changes.front());
    for (const ComponentStatus* change : changes) {
      claim.changes.emplace_back(change->component, change->digest);
    }
  }
  for (const ComponentStatus& status : state.components) {
    if (status.pending) (status.pending->restoring ? claim.restoring : claim.verifying) = true;
    if (status.failure) claim.failures.push_back(*status.failure);
  }
  return claim;
}

bool OthersAllow(const NodeState& state, const Claim& claim, TimePoint now) {
  if (!state.shared) return true;
  if (!state.has_turn()) return false;
  const NodeState::Shared& shared = *state.shared;
  kube::Lease lease = *shared.lease;
  if (claim.ApplyTo(lease, {})) return false;  // The Lease is behind what this node knows.
  if (claim.stake == Stake::kInProgress) return true;
  const Roll roll = *ReadRoll(lease);
  return now - shared.uid_seen >= kTimeToWrite && roll.call == claim.call &&
         roll.Silent(state.node).empty() && NodesInTheWay(roll, state.node, claim.stake).empty();
}

bool IsShared(const NodeState& state, const halt::Halt& failure) {
  if (!state.shared) return false;
  return halt::FindHalt(state.shared->memory.halts, failure.subject, failure.digest) != nullptr;
}

void AddTidying(const NodeState& state, const Options& options, std::vector<Step>& steps) {
  const bool well = state.freshly_probed() && !state.any_pending() && !IsIll(state);
  for (const ComponentStatus& status : state.components) {
    if (status.failure && IsShared(state, *status.failure)) {
      steps.push_back({status.component, ForgetFailureStep{}});
    }
    if (well && !status.inconclusive.empty()) {
      steps.push_back({status.component, ForgetInconclusiveStep{}});
    }
    // The leave to go unverified was taken away in the middle of the change.
    const bool unverifiable = status.pending && !status.pending->restoring && status.exists &&
                              status.probes.empty() && !options.AllowsUnverified(status.component);
    if (unverifiable) steps.push_back({status.component, RestoreStep{status.pending->serial}});
  }
}

}  // namespace

bool IsInconclusive(const ComponentStatus& status) {
  return status.differs && status.inconclusive == status.digest;
}

Stake StakeOf(const NodeState& state, const ComponentStatus& change) {
  if (change.pending) return Stake::kInProgress;
  return state.HealthOf(change.component) == Health::kDown ? Stake::kDown : Stake::kRunning;
}

std::vector<const ComponentStatus*> Changes(const NodeState& state) {
  std::vector<const ComponentStatus*> changes;
  for (const ComponentStatus& status : state.components) {
    if (status.refused || (status.differs && state.HaltOf(status))) return {};
    const auto holds_back = [&](const ComponentStatus& other) {
      return HoldsBack(state, other, status);
    };
    if (status.differs && !IsInconclusive(status) &&
        std::ranges::none_of(state.components, holds_back)) {
      changes.push_back(&status);
    }
  }
  std::stable_partition(changes.begin(), changes.end(),
                        [&](const ComponentStatus* change) { return IsFailing(state, *change); });
  return changes;
}

Decision Decide(const NodeState& state, const Options& options, TimePoint now) {
  const std::vector<const ComponentStatus*> changes = Changes(state);
  const bool ill = IsIll(state);
  Decision decision{.probe_interval =
                        ill || !changes.empty() ? options.verify.interval : options.retry_interval};
  if (state.shared) decision.claim = ClaimOf(state, options, now);
  AddTidying(state, options, decision.steps);
  if (decision.steps.empty() && !changes.empty() && state.freshly_probed() &&
      !IsRecovering(state) && OthersAllow(state, decision.claim, now)) {
    decision.steps.push_back({changes.front()->component, BeginStep{changes.front()->digest, ill}});
    decision.claim.verifying = true;  // The claim stands while the manifest is written.
  }
  return decision;
}

}  // namespace hotconf::staticpods
