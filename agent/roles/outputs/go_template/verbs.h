// One scalar under one verb of Go's fmt.
#pragma once

#include <optional>

#include "agent/roles/outputs/go_template/budget.h"
#include "agent/roles/outputs/go_template/value.h"

namespace hotconf::go_template {

struct Verb {
  char32_t letter = 'v';
  bool go_syntax = false;  // %#v, for which `sharp` is not set.
  bool sharp = false;
  bool zero = false;
  bool plus = false;
  bool minus = false;
  bool space = false;
  size_t width = 0;
  std::optional<size_t> precision;
};

// Returns false, having written nothing, if the verb is not one for that kind of value.
bool WriteScalar(const Value& value, const Verb& verb, Budget& budget, Buffer& out);

}  // namespace hotconf::go_template
