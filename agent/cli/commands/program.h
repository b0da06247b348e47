#pragma once

#include <vector>

#include "agent/role/role.h"

namespace hotconf {

// Those of every hotconf_feature() layer. The build writes this function.
std::vector<Feature> AllFeatures();

// Parses the command line, runs the command and returns its exit code.
int RunProgram(int argc, char** argv, const std::vector<Feature>& features);

}  // namespace hotconf
