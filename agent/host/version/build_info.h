#pragma once

#include <string>
#include <utility>
#include <vector>

namespace hotconf {

// version, date, compiler, arch and commit, in that order.
std::vector<std::pair<std::string, std::string>> BuildInfo();
// "version=0.1.0 date=... commit=..."
std::string BuildInfoLine();

}  // namespace hotconf
