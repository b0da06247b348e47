#pragma once

#include "agent/cli/dropin/options.h"
#include "base/core/json_fwd.h"

namespace hotconf::dropin {

// k8s-sidecar's SCRIPT and REQ_* as an output's `notify` list, which may be empty. With `once`,
// the program may be waiting for this one to end, so the attempts are limited.
Json SidecarCalls(const Options& options, bool once);

}  // namespace hotconf::dropin
