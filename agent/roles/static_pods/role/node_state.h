// All that one node knows, and the functions by which facts enter it. Pure.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/roles/static_pods/role/component_status.h"
#include "agent/roles/static_pods/role/lease_memory.h"
#include "base/kube/lease.h"

namespace hotconf::staticpods {

using TimePoint = std::chrono::steady_clock::time_point;

// By the component's probes. The two middle ones last until `verify.for` has passed.
enum class Health { kUp, kRising, kFalling, kDown };

// Whether each component that has probes passed them all.
using ProbeResults = std::map<std::string, bool>;

struct NodeState {
  struct Vitals {
    Health health = Health::kUp;
    TimePoint since;
  };
  struct Shared {
    std::optional<kube::Lease> lease;  // None while it cannot be read.
    bool writing = false;              // `lease` may not show this node's last write.
    LeaseMemory memory;
    TimePoint uid_seen;  // When this process met a Lease that was new to the node.
    std::string call;    // The roll call in it.
    TimePoint call_seen;
  };

  std::string node;
  std::string run;                          // Differs from one process to the next.
  std::vector<ComponentStatus> components;  // In the order of the agent file.
  std::map<std::string, Vitals> vitals;
  // Grows whenever earlier probes are too old to act on. `probed` is its value when the last whole
  // round of probes began.
  uint64_t epoch = 1;
  uint64_t probed = 0;
  uint64_t calls = 0;            // Grows whenever the answers of other nodes are too old.
  std::optional<Shared> shared;  // None without an API server.

  void SeeComponents(std::vector<ComponentStatus> found);
  void SeeLease(std::optional<kube::Lease> lease, size_t halts_kept, TimePoint now);
  // `began` is `epoch` as it was when the round began.
  void SeeProbes(uint64_t began, const ProbeResults& results, Duration hold, TimePoint now);

  bool freshly_probed() const { return probed == epoch; }
  bool any_pending() const;
  bool has_turn() const;
  std::string own_call() const;
  // kUp for one that has not been probed.
  Health HealthOf(const std::string& component) const;
  // The components that are not kUp, and have no write pending to explain it.
  std::vector<std::string> Down() const;
  // The halt of the component's goal, whether or not this node has that content.
  std::optional<halt::Halt> HaltOf(const ComponentStatus& status) const;
};

}  // namespace hotconf::staticpods
