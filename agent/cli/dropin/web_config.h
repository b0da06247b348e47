#pragma once

#include "agent/cli/dropin/tool.h"

namespace hotconf::dropin {

// Gives the metrics listener the TLS and the passwords of --web-config-file, if that is given. The
// file has the format of Prometheus's own.
void ReadWebConfig(const Options& options, Translation& result);

}  // namespace hotconf::dropin
