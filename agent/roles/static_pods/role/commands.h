#pragma once

#include "agent/role/command.h"

namespace hotconf::staticpods {

Command RenderCommand();
Command ClearTurnCommand();
Command ClearHaltsCommand();

}  // namespace hotconf::staticpods
