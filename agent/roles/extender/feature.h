#pragma once

#include "agent/role/role.h"

namespace hotconf::extender {

// The `extender` section, and the check of `extender.yaml`.
Feature MakeFeature();

}  // namespace hotconf::extender
