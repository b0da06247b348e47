#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/json_fwd.h"
#include "base/http_client/message.h"

namespace hotconf::staticpods {

// One of a container's probes.
struct Probe {
  enum class Kind { kHttp, kTcp };

  std::string name;  // "livenessProbe".
  Kind kind = Kind::kHttp;
  std::string host;  // For kTcp, an address.
  int port = 0;
  std::string url;  // These two are for kHttp.
  net::Headers headers;

  bool operator==(const Probe&) const = default;
};

// The probes of the pod's containers that can be made from this node. For a container that has
// none, those that it had in `previous`, which may be null: a change that takes the probes away is
// still judged by them. Pure.
std::vector<Probe> ProbesOf(const Json& pod, const Json& previous);

// Whether those probes would show the change from `previous` to work. They must cover each
// container that differs, or if none does, the component's own. Pure.
bool CanVerify(const Json& pod, const Json& previous, std::string_view component);

// The inodes of listening sockets. A new process has new ones, however quickly it started.
using Listeners = std::set<uint64_t>;

// The sockets of this network namespace at which `probes` would arrive. Blocks; any thread.
Listeners FindListeners(const std::vector<Probe>& probes);

}  // namespace hotconf::staticpods
