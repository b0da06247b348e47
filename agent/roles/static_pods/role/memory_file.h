#pragma once

#include <filesystem>
#include <string>

#include "agent/roles/static_pods/role/lease_memory.h"
#include "base/core/result.h"

namespace hotconf::staticpods {

// Where a LeaseMemory outlasts the process. Both calls block; any thread.
struct MemoryFile {
  std::filesystem::path path;
  std::string lease;  // NAMESPACE/NAME.

  // A missing file is no memory.
  Result<LeaseMemory> Load() const;
  Result<void> Save(const LeaseMemory& memory) const;
};

}  // namespace hotconf::staticpods
