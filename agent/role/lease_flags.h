// How a command is told where the agents' Lease is. Pure.
#pragma once

#include <string_view>
#include <vector>

#include "agent/role/command.h"
#include "base/kube/options.h"

namespace hotconf {

// `flags`, then --kubeconfig, --context, --namespace and --lease.
std::vector<Flag> WithLeaseFlags(std::vector<Flag> flags, std::string_view default_lease);

// `options`, with the first three of those laid over them.
kube::ClientOptions ClusterOptions(const Arguments& arguments, kube::ClientOptions options = {});

}  // namespace hotconf
