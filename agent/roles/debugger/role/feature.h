#pragma once

#include "agent/role/role.h"

namespace hotconf::debugger {

// The `debugger` section, and the commands `placement explain` and `pod explain`.
Feature MakeFeature();

}  // namespace hotconf::debugger
