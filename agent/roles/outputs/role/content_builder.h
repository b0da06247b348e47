#pragma once

#include <vector>

#include "agent/roles/outputs/role/content.h"

namespace hotconf::outputs {

// One output's files for `values`, as AllValues() gives them. Leaves out the stamps. Pure.
Content BuildContent(const Settings& settings, const Values& values, const Limits& limits,
                     Findings& findings);

}  // namespace hotconf::outputs
