// What an agent file's roles need to know of the program that `hotconf exec` runs.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/core/time.h"

namespace hotconf::child {

struct VariableOptions {
  std::string prefix;
  std::vector<std::string> allowed;  // Names that entries may set, though they steer a program.
};

struct Options {
  enum class Presence {
    kUnknown,  // The file is only being looked at, or nobody is to be told.
    kAbsent,
    kPresent,
  };

  Presence presence = Presence::kUnknown;
  // For how long after a change its death is put down to that, where there is no `verify`.
  Duration trial = std::chrono::seconds(3);
  Duration kill_after = std::chrono::seconds(10);  // From the SIGTERM of a restart.
  std::optional<VariableOptions> variables;        // If it gets the entries so.
};

}  // namespace hotconf::child
