// Many values as one file. Pure; any thread.
#pragma once

#include <span>
#include <string>

#include "base/core/result.h"
#include "base/formats/format.h"
#include "config/snapshot.h"

namespace hotconf::render {

struct FileFormat {
  Format format = Format::kJson;
  bool nested = false;  // It holds the tree. Only JSON, YAML and env can be flat.
  EnvNames names;
};

// `values` are sorted by key. In a flat file, what the schema types as a number or boolean is
// written as one, and all else as a string. Adds a fault for each value that the file cannot hold.
std::string RenderAll(std::span<const ValuePtr> values, const FileFormat& file,
                      const Limits& limits, Errors& errors);

}  // namespace hotconf::render
