#pragma once

#include <string>

#include "agent/role/output_status.h"
#include "agent/roles/outputs/role/standings.h"
#include "base/core/json_fwd.h"
#include "base/core/metrics.h"

namespace hotconf::outputs {

Json DescribeOutput(const OutputStatus& status, const std::string& directory);
void MeasureStandings(const std::string& output, const Standings& standings, Metrics& metrics);
void MeasureOutput(const OutputStatus& status, Metrics& metrics);

}  // namespace hotconf::outputs
