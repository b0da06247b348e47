#pragma once

#include "agent/cli/dropin/options.h"
#include "base/core/json_fwd.h"

namespace hotconf::dropin {

// k8s-sidecar's SCRIPT and REQ_* as an output's `notify` list, which may be empty.
Json SidecarCalls(const Options& options);

}  // namespace hotconf::dropin
