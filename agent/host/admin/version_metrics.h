#pragma once

#include "agent/engine/reload/status.h"
#include "base/core/metrics.h"
#include "config/snapshot.h"

namespace hotconf::admin {

// Which versions of its objects each configMap and secret source has in force, and has rejected.
// So content can be followed across a fleet even if it has no digest.
void MeasureVersions(const EngineStatus& engine, const Snapshot& running, Metrics& metrics);

}  // namespace hotconf::admin
