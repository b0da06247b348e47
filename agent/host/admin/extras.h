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
  Measure measure;                             // Adds series to each scrape.
  bool optional = false;                       // If its address cannot be used, only warn.
};

}  // namespace hotconf::admin
