#pragma once

#include <stdexcept>

namespace hotconf {

// The configuration cannot be opened, or a value cannot be read as asked. what() names the source,
// the line and the key, and never holds a secret. A bad edit is no exception: see Config::Status().
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace hotconf
