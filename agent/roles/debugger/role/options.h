#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include "agent/role/role.h"
#include "base/core/time.h"
#include "base/document/reader.h"
#include "base/http_server/options.h"

namespace hotconf::debugger {

// The agent file's `debugger` section.
struct Options {
  http::ServerOptions server;
  // A route that is off has no caches, and needs no rights.
  bool placements = true;
  bool pods = true;
  std::vector<std::string> audiences;  // If any, a token must be meant for one of them.
  size_t requests = 64;                // limits.requests: being reviewed or answered; then 429.
  Duration api_timeout = std::chrono::seconds(8);  // limits.apiTimeout: each call that one makes.
  // limits.explanationBytes: the size of a caller's rules times the number of clusters or nodes.
  size_t explanation_bytes = 128 * kMiB;
  bool has_extender = false;  // In the same agent file.
  Limits document_limits;     // The agent's own, for proposed policies.
};

// Reports mistakes through `section`.
Options ReadOptions(const Reader& section, const PlanContext& context);

}  // namespace hotconf::debugger
