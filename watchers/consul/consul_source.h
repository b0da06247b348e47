#pragma once

#include <memory>

#include "watchers/consul/options.h"
#include "watchers/source/kind.h"

namespace hotconf::consul {

// The keys under a prefix, or the healthy instances of a service, followed by blocking queries that
// the leader answers. Each answer is the whole content, so no index is ever trusted to tell of it.
std::unique_ptr<Source> OpenSource(const Connections& connections, const Options& options,
                                   const Limits& limits, Source::OnChange on_change);

}  // namespace hotconf::consul
