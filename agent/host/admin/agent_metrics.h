#pragma once

#include "agent/host/runtime/agent.h"
#include "base/core/metrics.h"

namespace hotconf::admin {

// The series of the engine, of each source and of each role. Control loop only.
void MeasureAgent(const Agent& agent, Metrics& metrics);

}  // namespace hotconf::admin
