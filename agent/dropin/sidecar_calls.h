#pragma once

#include "agent/dropin/options.h"
#include "base/json_fwd.h"

namespace hotconf::dropin {

// k8s-sidecar's SCRIPT and REQ_* as an output's `notify` list, which may be empty.
Json SidecarCalls(const Options& options);

}  // namespace hotconf::dropin
