#pragma once

#include "config/schema.h"
#include "config/snapshot.h"

namespace hotconf {

// Puts each restart-only value of `draft` that differs from `running` back to what is running, and
// lists it in draft.holds. A hold that goes on keeps its time.
void HoldRestartOnlyChanges(const Schema& schema, const Limits& limits, const Snapshot& running,
                            WallTime now, Snapshot& draft);

}  // namespace hotconf
