#pragma once

#include <vector>

#include "config/diff.h"
#include "config/schema.h"
#include "config/snapshot.h"

namespace hotconf {

// Puts each restart-only value of `draft` that differs from `running` back to what is running, and
// lists it in draft.holds.
void HoldRestartOnlyChanges(const Schema& schema, const Limits& limits, const Snapshot& running,
                            WallTime now, Snapshot& draft);

// Dated `now`, unless it goes on from one of `earlier`.
Hold HoldOf(const Change& change, const std::vector<Hold>& earlier, WallTime now);

}  // namespace hotconf
