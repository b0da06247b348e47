#include "agent/roles/static_pods/role/node_state.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace hotconf::staticpods {
namespace {

bool SameOccasion(const ComponentStatus& a, const ComponentStatus& b) {
  return a.digest == b.digest && a.differs == b.differs && a.pending == b.pending &&
         a.probes == b.probes && a.inconclusive == b.inconclusive;
}

void Observe(NodeState::Vitals& vitals, bool passed, Duration hold, TimePoint now) {
  const Health steady = passed ? Health::kUp : Health::kDown;
  const Health turning = passed ? Health::kRising : Health::kFalling;
  if (vitals.health == steady) return;
  if (vitals.health != turning) vitals = {turning, now};
  if (now - vitals.since >= hold) vitals.health = steady;
}

}  // namespace

void NodeState::SeeComponents(std::vector<ComponentStatus> found) {
  if (!std::ranges::equal(components, found, SameOccasion)) {
    ++epoch;
    ++calls;
  }
  for (size_t i = 0; i < components.size(); ++i) {
    // It has just been watched for `verify.for`, or is another's manifest.
    if (components[i].pending && !found[i].pending) vitals.erase(found[i].component);
  }
  components = std::move(found);
}

void NodeState::SeeLease(std::optional<kube::Lease> lease, size_t halts_kept, TimePoint now) {
  Shared& known = shared.value();
  const std::optional<kube::Lease> before = std::exchange(known.lease, std::move(lease));
  if (!known.lease) return;
  const kube::Lease& current = *known.lease;
  if (!before || before->uid != current.uid) {
    ++calls;
    if (current.uid != known.memory.uid) known.uid_seen = now;
  } else if (before->holder == node && current.holder != node) {
    ++calls;
  }
  const Result<Roll> roll = ReadRoll(current);
  if (roll.ok() && std::exchange(known.call, roll->call) != roll->call) {
    known.call_seen = now;
    ++epoch;
  }
  known.memory.Learn(current, node, halts_kept);
}

void NodeState::SeeProbes(uint64_t began, const ProbeResults& results, Duration hold,
                          TimePoint now) {
  if (began != epoch) return;
  probed = began;
  std::erase_if(vitals, [&](const auto& entry) { return !results.contains(entry.first); });
  for (const auto& [component, passed] : results) Observe(vitals[component], passed, hold, now);
}

bool NodeState::any_pending() const {
  return std::ranges::any_of(
      components, [](const ComponentStatus& status) { return status.pending.has_value(); });
}

bool NodeState::has_turn() const {
  return !shared || (shared->lease && !shared->writing && shared->lease->holder == node &&
                     CheckRecords(*shared->lease).ok());
}

std::string NodeState::own_call() const { return fmt::format("{}/{}/{}", node, run, calls); }

Health NodeState::HealthOf(const std::string& component) const {
  const auto found = vitals.find(component);
  return found == vitals.end() ? Health::kUp : found->second.health;
}

std::vector<std::string> NodeState::Down() const {
  std::vector<std::string> down;
  for (const ComponentStatus& status : components) {
    if (!status.pending && HealthOf(status.component) != Health::kUp) {
      down.push_back(status.component);
    }
  }
  return down;
}

std::optional<halt::Halt> NodeState::HaltOf(const ComponentStatus& status) const {
  if (status.failure && status.failure->digest == status.digest) return status.failure;
  if (!shared) return std::nullopt;
  const halt::Halt* found = halt::FindHalt(shared->memory.halts, status.component, status.digest);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

}  // namespace hotconf::staticpods
