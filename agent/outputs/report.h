#pragma once

#include "agent/outputs/output.h"
#include "base/json_fwd.h"
#include "base/metrics.h"

namespace hotconf::outputs {

// Its item of `outputs` in /v1/status.
Json DescribeOutput(const Output& output);
void MeasureOutput(const Output& output, Metrics& metrics);

}  // namespace hotconf::outputs
