#pragma once

#include <string>

#include "agent/role/output_status.h"
#include "base/core/json_fwd.h"
#include "base/core/metrics.h"

namespace hotconf::outputs {

Json DescribeOutput(const OutputStatus& status, const std::string& directory);
void MeasureOutput(const OutputStatus& status, Metrics& metrics);

}  // namespace hotconf::outputs
