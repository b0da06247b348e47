#pragma once

#include "agent/roles/action/action.h"
#include "base/core/result.h"

namespace hotconf::notify {

// By name, it reaches each process of that name whose parent has another: a server's master, and
// not its workers. Never signals this process or a process group. Blocking, since it reads /proc.
Result<void> SendSignal(const SignalAction& action);

}  // namespace hotconf::notify
