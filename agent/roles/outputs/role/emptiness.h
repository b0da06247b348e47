#pragma once

#include <set>
#include <string>
#include <string_view>

#include "agent/roles/outputs/role/content.h"

namespace hotconf::outputs {

// For Version::filled: a hash under `key` of each traced source that has content in `content`, and
// of each of their lists, which is marked if that is empty.
std::set<std::string> FilledParts(const Settings& settings, const Content& content,
                                  std::string_view key);

// The files do not show whether they were made with a service's instances, or with anything from
// one of several sources. The record of them, `live`, does. Returns why `offered` must not replace
// them, or nothing. Pure.
std::string WhyDrained(const Settings& settings, const Content& offered,
                       const delivery::Version& live, const std::set<std::string>& vacant,
                       std::string_view key);

// Without a state folder, a start does not know what a source had before. The files that it finds
// do. Returns why `offered` must not replace those, or nothing. `vacant` is as in SourceFacts.
// Pure.
std::string WhyEmptied(const Settings& settings, const Content& offered, const Content& found,
                       const std::set<std::string>& vacant);

}  // namespace hotconf::outputs
