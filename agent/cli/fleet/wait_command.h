// `hotconf wait --pods`.
#pragma once

#include <vector>

#include "agent/role/role.h"

namespace hotconf::fleet {

// --pods, and the flags that only it uses.
std::vector<Flag> PodWaitFlags();
ExitCode WaitForPods(const Arguments& arguments, const std::vector<Feature>& features);

}  // namespace hotconf::fleet
