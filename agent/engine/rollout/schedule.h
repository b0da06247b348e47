// When each node takes a change of a source. Pure.
#pragma once

#include <string_view>
#include <vector>

#include "base/core/time.h"
#include "base/document/reader.h"
#include "base/kube/selector.h"

namespace hotconf::rollout {

struct Wave {
  Selector nodes;
  int percent = 100;  // Of all node names; it includes those of every smaller percentage.
  Duration after{};
  size_t verified = 1;  // The passes in earlier waves that it waits for. The first needs none.

  bool operator==(const Wave&) const = default;
};

// The last wave includes every node.
struct Schedule {
  std::vector<Wave> waves;

  // The index of the first wave that includes this node.
  size_t WaveOf(std::string_view node, const Labels& labels) const;
  bool needs_labels() const;
  bool needs_passes() const;
  Duration length() const;

  bool operator==(const Schedule&) const = default;
};

// From 0 to 99. A fleet that runs two releases relies on this never changing.
int PercentileOf(std::string_view node);

// Reads {waves: [...]}, and reports mistakes through `section`.
Schedule ReadSchedule(const Reader& section);

// One for each wave that goes by the clock alone, and is due before the one ahead of it can have
// been proven.
Errors HastyWaves(const Schedule& schedule, Duration proving_time);

}  // namespace hotconf::rollout
