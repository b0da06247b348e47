#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/halt/halt.h"
#include "agent/roles/static_pods/role/probe.h"
#include "base/core/result.h"

namespace hotconf::staticpods {

// What the disk says of one component.
struct ComponentStatus {
  // A write whose outcome is not known yet.
  struct Pending {
    uint64_t serial = 0;  // New with each write.
    bool restoring = false;
    bool began_ill = false;
    Listeners listeners;  // From before the write.

    bool operator==(const Pending&) const = default;
  };

  std::string component;
  std::string digest;  // Of the goal; empty if there is none yet.
  bool exists = false;
  bool differs = false;       // Slot::Begin() would write.
  bool refused = false;       // The goal gives no valid pod on this base, or none to be verified.
  bool lacks_base = false;    // The goal changes a manifest that is not there.
  std::vector<Probe> probes;  // Of the manifest in place.
  std::optional<Pending> pending;
  std::optional<halt::Halt> failure;
  std::string inconclusive;  // The digest that last failed while this node was ill.
  Errors problems;           // With any, `differs` is false.
  Errors notes;
};

}  // namespace hotconf::staticpods
