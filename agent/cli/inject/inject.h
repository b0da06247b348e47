#pragma once

#include <string>
#include <string_view>

#include "agent/cli/inject/workload.h"

namespace hotconf::inject {

// `manifests` with the sidecar in each workload that asks for it, and that workload's companions
// just before it. Of use only if it adds no error. Findings have a line, and no source. Pure.
std::string Inject(std::string_view manifests, const Options& options, Findings& found);

}  // namespace hotconf::inject
