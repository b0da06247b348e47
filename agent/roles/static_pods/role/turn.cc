#include "agent/roles/static_pods/role/turn.h"

#include <algorithm>

namespace hotconf::staticpods {
namespace {

void ReportSelf(const Claim& claim, const kube::Lease& lease, Member& self) {
  self.lease_uid = lease.uid;
  self.busy = claim.verifying || claim.restoring;
  if (!claim.answer) return;
  self.down = claim.answer->down;
  if (!lease.holder.empty() && lease.holder != claim.node) self.answered = claim.answer->call;
  if (self.well()) self.excused = false;
}

bool WantsToStart(const Claim& claim, const halt::Halts& halts, const Roll& roll) {
  const auto halted = [&](const auto& change) {
    return halt::FindHalt(halts, change.first, change.second) != nullptr;
  };
  return !claim.changes.empty() && std::ranges::none_of(claim.changes, halted) &&
         NodesInTheWay(roll, claim.node, claim.stake).empty();
}

void CallRoll(const Claim& claim, Roll& roll) {
  if (std::exchange(roll.call, claim.call) != claim.call || !claim.drop_silent) return;
  for (const std::string& name : roll.Silent(claim.node)) roll.members.erase(name);
}

}  // namespace

std::vector<std::string> NodesInTheWay(const Roll& roll, const std::string& node, Stake stake) {
  std::vector<std::string> names;
  if (stake == Stake::kInProgress) return names;
  for (const auto& [name, member] : roll.members) {
    const bool matters = stake == Stake::kDown ? member.busy : !member.well();
    if (matters && name != node && !member.excused) names.push_back(name);
  }
  return names;
}

bool Claim::ApplyTo(kube::Lease& lease, WallTime now) const {
  if (!CheckRecords(lease).ok()) return false;
  const kube::Lease before = lease;
  if (memory.IsOwedTo(lease, node)) memory.RestoreInto(lease, halts_kept);
  for (const halt::Halt& failure : failures) halt::AddHalt(lease, failure, halts_kept);
  const Roll found = *ReadRoll(lease);
  Roll roll = found;
  Member& self = roll.members[node];
  ReportSelf(*this, lease, self);

  const bool starts = WantsToStart(*this, *halt::ReadHalts(lease), roll);
  const bool needs_turn = starts || (self.busy && !self.excused);
  if (needs_turn && lease.holder.empty()) {
    lease.holder = node;
    lease.acquire_time = now;
    ++lease.transitions;
  } else if (!needs_turn && !verifying && lease.holder == node) {
    lease.holder.clear();
    lease.acquire_time.reset();
  }
  if (starts && lease.holder == node && stake != Stake::kInProgress) CallRoll(*this, roll);
  if (roll != found) WriteRoll(lease, roll);
  return lease != before;
}

}  // namespace hotconf::staticpods
