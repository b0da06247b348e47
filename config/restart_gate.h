#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/diff.h"
#include "config/schema.h"
#include "config/snapshot.h"

namespace hotconf {

// Puts each restart-only value of `draft` that differs from `running` back to what is running, and
// lists it in draft.holds.
void HoldRestartOnlyChanges(const Schema& schema, const Limits& limits, const Snapshot& running,
                            WallTime now, Snapshot& draft);

// Whether the change would be held.
bool NeedsRestart(const Rules& rules, const Change& change);

// Equal for two values of a key just if going from one to the other needs no restart. Nothing if
// that is so of all its values. Of a secret, never shown or stored.
std::optional<std::string> RestartStamp(const Rules& rules, const Value& value);

// Dated `now`, unless it goes on from one of `earlier`.
Hold HoldOf(const Change& change, const HoldsByKey& earlier, WallTime now);

}  // namespace hotconf
