#pragma once

#include <set>
#include <string>

#include "agent/roles/outputs/role/content.h"

namespace hotconf::outputs {

// Without a state folder, a start does not know what a source had before. The files that it finds
// do. Returns why `offered` must not replace those, or nothing. `vacant` is as in SourceFacts.
// Pure.
std::string WhyEmptied(const Settings& settings, const Content& offered, const Content& found,
                       const std::set<std::string>& vacant);

}  // namespace hotconf::outputs
