#include "agent/roles/static_pods/role/turn.h"

#include <algorithm>

namespace hotconf::staticpods {

bool Claim::ApplyTo(kube::Lease& lease, WallTime now) const {
  bool changed = false;
  for (const halt::Halt& failure : failures) changed |= halt::AddHalt(lease, failure, halts_kept);
  const Result<halt::Halts> halts = halt::ReadHalts(lease);
  if (!halts.ok()) return false;
  const bool wanted = !changes.empty() && std::ranges::none_of(changes, [&](const auto& change) {
    return halt::FindHalt(*halts, change.first, change.second) != nullptr;
  });
  if (wanted && lease.holder.empty()) {
    lease.holder = node;
    lease.acquire_time = now;
    ++lease.transitions;
    return true;
  }
  if (!wanted && !busy && lease.holder == node) {
    lease.holder.clear();
    lease.acquire_time.reset();
    return true;
  }
  return changed;
}

}  // namespace hotconf::staticpods
