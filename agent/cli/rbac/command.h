#pragma once

#include <string>
#include <vector>

#include "agent/role/role.h"

namespace hotconf::rbac {

// `features` must outlive the command.
Command RbacCommand(const std::vector<Feature>& features);

// What -n gave, or nothing. The error is wrong usage.
Result<std::string> ReadNamespaceFlag(const Arguments& arguments);

}  // namespace hotconf::rbac
