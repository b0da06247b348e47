// The entry `extender.yaml`, compiled.
#pragma once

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

// A warning for each policy that writes the same node labels as an earlier one, which it does if
// they differ only in namespace.
Errors LabelClashes(std::span<const TelemetryPolicy* const> policies);

}  // namespace hotconf::scheduling
