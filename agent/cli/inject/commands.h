#pragma once

#include <vector>

#include "agent/role/role.h"

namespace hotconf::inject {

// `features` must outlive the commands.
Command InjectCommand(const std::vector<Feature>& features);
Command PrefillCommand(const std::vector<Feature>& features);
Command SelfCopyCommand();

}  // namespace hotconf::inject
