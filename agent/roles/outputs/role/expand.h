#pragma once

#include <string>
#include <vector>

#include "base/core/result.h"
#include "config/snapshot.h"

namespace hotconf::outputs {

struct Expansion {
  std::string text;
  std::vector<Bytes> filled_in;  // The variables' values.
};

// The text of `value` with each $(NAME) replaced by that variable, which must be set. What is put
// in is not read again. Any thread.
Result<Expansion> ExpandEnvironment(const Value& value);

}  // namespace hotconf::outputs
