#pragma once

#include "agent/placement/explanation.h"
#include "agent/placement/hub.h"
#include "agent/placement/placement.h"
#include "base/result.h"
#include "base/time.h"

namespace hotconf::placement {

// Decides `placement` as the scheduler of Open Cluster Management would at `now`. Pure, so any
// thread. Fails only if a cluster set that the placement may use has a bad selector; a fault of the
// placement itself is part of the explanation.
Result<Explanation> Evaluate(const Placement& placement, const Hub& hub, WallTime now);

}  // namespace hotconf::placement
