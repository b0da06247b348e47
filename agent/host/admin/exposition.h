#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/core/metrics.h"

namespace hotconf::admin {

inline constexpr std::string_view kExpositionType = "text/plain; version=0.0.4; charset=utf-8";

// What `measure` reports, in Prometheus's text format.
std::string Expose(const std::function<void(Metrics&)>& measure);

}  // namespace hotconf::admin
