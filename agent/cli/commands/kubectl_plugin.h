// kubectl runs a program named kubectl-hotconf for `kubectl hotconf`.
#pragma once

#include <string>
#include <vector>

namespace hotconf {

// `words` begin with the program's path.
bool IsKubectlPlugin(const std::vector<std::string>& words);

// kubectl's users put the flags that choose a cluster anywhere. This moves them behind the command.
std::vector<std::string> WithClusterFlagsLast(std::vector<std::string> words);

}  // namespace hotconf
