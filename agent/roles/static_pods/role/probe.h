#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/json_fwd.h"
#include "base/http_client/message.h"

namespace hotconf::staticpods {

// One of a container's HTTP probes.
struct Probe {
  std::string name;  // "livenessProbe".
  std::string host;
  int port = 0;
  std::string url;
  net::Headers headers;
};

// Those of the component's container that can be reached from this node. Pure.
std::vector<Probe> ProbesOf(const Json& pod, std::string_view component);

// The inodes of listening sockets. A new process has new ones, however quickly it started.
using Listeners = std::set<uint64_t>;

// The sockets of this network namespace at which `probes` would arrive. Blocks; any thread.
Listeners FindListeners(const std::vector<Probe>& probes);

}  // namespace hotconf::staticpods
