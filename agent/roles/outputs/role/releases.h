// Where an output finds the engine's holds at odds with its files. Pure.
#pragma once

#include <vector>

#include "agent/roles/outputs/role/catalog.h"

namespace hotconf::outputs {

// The restart-only keys that are not held, though `wanted` has changed them since the files that
// the program is to keep. Each has its value there.
std::vector<OutputValue> ReleasedValues(const Settings& settings, const delivery::Record& record,
                                        const Catalog& catalog, const delivery::Version& wanted);

// Without a state folder, the values of a start are taken to be running. If they were rejected, to
// hold them would give the program what it has rejected, even after a revert.
bool HoldsWhatNeverRan(const Settings& settings, const delivery::Delivery& delivery,
                       const Snapshot& snapshot);

}  // namespace hotconf::outputs
