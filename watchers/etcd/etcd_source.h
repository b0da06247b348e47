#pragma once

#include <memory>

#include "watchers/etcd/options.h"
#include "watchers/source/kind.h"

namespace hotconf::etcd {

// The keys under a prefix: listed at one revision, and then watched from there. A watch is never
// resumed, since the next member may belong to a cluster that has been restored or replaced.
std::unique_ptr<Source> OpenSource(const Connections& connections, const Options& options,
                                   const Limits& limits, Source::OnChange on_change);

}  // namespace hotconf::etcd
