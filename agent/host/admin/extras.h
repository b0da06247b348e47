#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/core/metrics.h"

namespace hotconf {
class Agent;  // agent/host/runtime/agent.h
}

namespace hotconf::admin {

// What lets the metrics listener pass for that of another program.
struct Extras {
  using Measure = std::function<void(const Agent&, Metrics&)>;

  std::map<std::string, std::string> aliases;  // By path: the route that it answers as.
  std::string fallback;                        // The route that any other path answers as.
  // Answers /healthz: why it is not healthy, or "".
  std::function<std::string(const Agent&)> trouble;
  // Whether a request with that Authorization header is served. Runs on a worker.
  std::function<bool(const std::string&)> admits;
  Measure measure;        // Adds series to each scrape.
  bool optional = false;  // If its address cannot be used, only warn.
};

}  // namespace hotconf::admin
