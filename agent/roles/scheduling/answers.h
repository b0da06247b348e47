// What the metric servers answer, decoded. No I/O; any thread.
#pragma once

#include <string>
#include <string_view>

#include "agent/roles/scheduling/metric_table.h"
#include "base/core/result.h"
#include "base/http_client/message.h"

namespace hotconf::telemetry {

// An instant query's answer, whatever its status. NaN and infinite values are left out. Two results
// for one node are an error, because their order means nothing.
Result<Series> DecodePrometheusAnswer(const net::Response& answer, std::string_view node_label,
                                      WallTime fetched);

// A MetricValueList of either version. If a node appears twice the later item wins.
Result<Series> DecodeMetricValueList(std::string_view body, WallTime fetched);

// From the APIGroup of custom.metrics.k8s.io: its preferred version if that is v1beta2 or v1beta1,
// else the first of the two that it lists.
Result<std::string> ChooseMetricsVersion(std::string_view body);

}  // namespace hotconf::telemetry
