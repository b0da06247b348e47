// The entry `extender.yaml`, compiled.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "agent/roles/scheduling/policy.h"
#include "base/core/result.h"
#include "config/compiler.h"
#include "config/snapshot.h"

namespace hotconf::scheduling {

inline constexpr std::string_view kPoliciesKey = "extender.yaml";

// Immutable once compiled, so any thread may read it.
struct Policies : Compiled {
  std::vector<NodePolicy> node;            // In the order written.
  std::vector<TelemetryPolicy> telemetry;  // Likewise.

  // Those in force in `snapshot`, which owns them. None if it has none.
  static const Policies& Of(const Snapshot& snapshot);
};

// Reads NodePolicy and TASPolicy documents, which may be in a `List`. The result is to be used only
// if `findings` gained no error. Errors have a path as their key, and a line within `text`.
Policies CompilePolicies(std::string_view text, const Limits& limits, Findings& findings);

// Puts the Policies of kPoliciesKey in each snapshot. Several roles may register it.
Compiler PoliciesCompiler();

// By name: the one policy that writes the node labels of that name, which have no namespace in
// them. It is the first of the oldest, and those of extender.yaml count as oldest.
using LabelOwners = std::map<std::string_view, const TelemetryPolicy*>;
LabelOwners OwnersOfLabels(std::span<const TelemetryPolicy* const> policies);
// One for each policy that would have written other labels than their owner does.
Errors LabelClashes(std::span<const TelemetryPolicy* const> policies);

}  // namespace hotconf::scheduling
