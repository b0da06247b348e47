#pragma once

#include "agent/command/command.h"

namespace hotconf::staticpods {

Command RenderCommand();
Command ClearTurnCommand();
Command ClearHaltsCommand();

}  // namespace hotconf::staticpods
