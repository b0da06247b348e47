// The containers and volumes that a plan adds to a pod. Pure.
#pragma once

#include <string>
#include <vector>

#include "agent/cli/inject/plan.h"

namespace hotconf::inject {

struct Sidecar {
  std::vector<Node> containers;  // Init containers, of which the last keeps running.
  std::vector<Node> volumes;
};

// `config_map` holds the agent file. No name is one that the pod has.
Sidecar MakeSidecar(const Plan& plan, const std::string& image, const std::string& config_map);

}  // namespace hotconf::inject
