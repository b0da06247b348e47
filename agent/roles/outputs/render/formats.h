// Many values as one file. Pure; any thread.
#pragma once

#include <span>
#include <string>

#include "base/core/result.h"
#include "config/snapshot.h"

namespace hotconf::render {

struct Format {
  enum class Kind { kJson, kYaml, kEnv };

  Kind kind = Kind::kJson;
  // For kEnv, where `server.port` becomes PREFIXSERVER_PORT.
  std::string prefix;
  bool uppercase = true;
};

// One flat mapping of `values`, which are sorted by key. What the schema types as a number or
// boolean is written as one, and all else as a string. Adds an error for each value that the format
// cannot hold.
std::string RenderAll(std::span<const ValuePtr> values, const Format& format, Errors& errors);

}  // namespace hotconf::render
