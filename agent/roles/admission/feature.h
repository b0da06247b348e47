#pragma once

#include "agent/role/role.h"

namespace hotconf::admission {

// The `admission` section: the toleration webhooks and the ConfigMap guard.
Feature MakeFeature();

}  // namespace hotconf::admission
