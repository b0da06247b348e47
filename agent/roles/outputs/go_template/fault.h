#pragma once

#include <string>
#include <utility>

#include "base/core/result.h"

namespace hotconf::go_template {

// The first fault ends a parse or a fill, however deep it is. It is thrown within this layer only:
// template.cc makes a Result of it.
struct Fault {
  Error error;
};

[[noreturn]] inline void Fail(std::string message, std::string key = "") {
  throw Fault{{.message = std::move(message), .key = std::move(key)}};
}

[[noreturn]] inline void FailAt(int line, std::string message,
                                ErrorCode code = ErrorCode::kInvalid) {
  throw Fault{{.message = std::move(message), .code = code, .line = line}};
}

}  // namespace hotconf::go_template
