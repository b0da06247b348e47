#pragma once

#include "agent/role/role.h"

namespace hotconf::staticpods {

// The `staticPods` section and the `static-pods` commands.
Feature MakeFeature();

}  // namespace hotconf::staticpods
