#pragma once

#include <vector>

#include "config/verdict.h"

namespace hotconf {

// The first half of a verdict: lays `layers` over each other and over the schema's defaults, and
// types what wins. Gives a snapshot with only its values. Null layers are skipped, and `running`,
// which may be null, only saves sorting and parsing what it already has.
Snapshot MergeLayers(const RulesPtr& rules, const std::vector<LayerPtr>& layers,
                     const Snapshot* running, Findings& findings);

// The faults that the entries of `layer` would have if they won their keys, whatever the others.
Errors FaultsOfItsOwn(const RulesPtr& rules, const LayerPtr& layer);

}  // namespace hotconf
