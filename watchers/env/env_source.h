#pragma once

#include <memory>
#include <string>

#include "base/loop/loop.h"
#include "watchers/source/source.h"

namespace hotconf {

inline constexpr ObjectKind kEnvKind{.name = "env"};

struct EnvOptions {
  std::string prefix;

  bool operator==(const EnvOptions&) const = default;
};

// The process's variables that start with the prefix, each under the rest of its name.
std::unique_ptr<Source> OpenEnvSource(Loop& loop, const EnvOptions& options);

}  // namespace hotconf
