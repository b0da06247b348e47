#pragma once

#include "agent/roles/outputs/role/output.h"
#include "base/core/json_fwd.h"
#include "base/core/metrics.h"

namespace hotconf::outputs {

// Its item of `outputs` in /v1/status.
Json DescribeOutput(const Output& output);
void MeasureOutput(const Output& output, Metrics& metrics);

}  // namespace hotconf::outputs
