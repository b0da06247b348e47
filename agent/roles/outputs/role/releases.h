// Where an output without `restart` finds the engine's holds at odds with its files. Pure.
#pragma once

#include <vector>

#include "agent/roles/outputs/role/catalog.h"

namespace hotconf::outputs {

// The restart-only keys that `wanted` has changed since the files that the program is to keep, with
// their values there.
std::vector<OutputValue> ReleasedValues(const Settings& settings, const delivery::Record& record,
                                        const Catalog& catalog, const delivery::Version& wanted);

// Without a state folder, the values of a start are taken to be running. If they were rejected, to
// hold them would give the program what it has rejected, even after a revert.
bool HoldsWhatNeverRan(const Settings& settings, const delivery::Delivery& delivery,
                       const Snapshot& snapshot);

}  // namespace hotconf::outputs
