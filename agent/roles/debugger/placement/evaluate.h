#pragma once

#include "agent/roles/debugger/placement/explanation.h"
#include "agent/roles/debugger/placement/hub.h"
#include "agent/roles/debugger/placement/placement.h"
#include "base/core/result.h"
#include "base/core/time.h"

namespace hotconf::placement {

// Decides `placement` as the scheduler of Open Cluster Management would at `now`. Pure, so any
// thread. Fails only if a cluster set that the placement may use has a bad selector; a fault of the
// placement itself is part of the explanation.
Result<Explanation> Evaluate(const Placement& placement, const Hub& hub, WallTime now);

}  // namespace hotconf::placement
