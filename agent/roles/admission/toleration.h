// Tolerations, compared exactly as Kubernetes' PodTolerationRestriction plugin compares them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hotconf::admission {

struct Toleration {
  std::string key;
  std::string op;  // `operator`.
  std::string value;
  std::string effect;
  std::optional<int64_t> seconds;

  bool operator==(const Toleration&) const = default;
};

using Tolerations = std::vector<Toleration>;

// What every pod is given unless it is BestEffort.
const Toleration& MemoryPressure();

// Whether `wide` tolerates all that `narrow` does. As in Kubernetes, an omitted operator counts as
// Equal in `wide` but not in `narrow`.
bool Covers(const Toleration& wide, const Toleration& narrow);
bool AnyCovers(std::span<const Toleration> wide, const Toleration& narrow);

// For each of `all`, whether a merge keeps it: not if one that is kept before it covers it, nor if
// a different one after it does.
std::vector<bool> KeptByMerge(std::span<const Toleration* const> all);

// Appends it as JSON, without its empty members.
void AppendJson(std::string& json, const Toleration& toleration);

}  // namespace hotconf::admission
