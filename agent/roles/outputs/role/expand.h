#pragma once

#include <string>
#include <vector>

#include "config/snapshot.h"

namespace hotconf::outputs {

struct Expansion {
  std::string text;
  std::vector<Bytes> filled_in;  // The variables' values.
  size_t unset = 0;              // How many references stay as they were.
  std::string first_unset;       // Where the first of them is. Has no secret.
};

// The text of `value` with each $(NAME) replaced by that variable, if it is set. What is put
// in is not read again. Any thread.
Expansion ExpandEnvironment(const Value& value);

}  // namespace hotconf::outputs
