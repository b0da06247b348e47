#pragma once

#include <string>

#include "base/core/result.h"
#include "config/snapshot.h"

namespace hotconf::outputs {

// The text of `value` with each $(NAME) replaced by that variable, which must be set. What is put
// in is not read again. Any thread.
Result<std::string> ExpandEnvironment(const Value& value);

}  // namespace hotconf::outputs
