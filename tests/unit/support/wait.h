#pragma once

#include <functional>

#include "base/loop/loop.h"

namespace hotconf::test {

// Runs `loop` until `condition` holds. False if it still does not after a generous deadline.
[[nodiscard]] bool RunUntil(Loop& loop, const std::function<bool()>& condition);

}  // namespace hotconf::test
