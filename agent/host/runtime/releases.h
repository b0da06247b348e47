#pragma once

#include <string>
#include <vector>

#include "agent/role/output_status.h"
#include "base/core/result.h"
#include "config/snapshot.h"

namespace hotconf {

// What `hotconf release` names. At least one of the two is given.
struct ReleaseRequest {
  std::vector<std::string> keys;  // None: all that are held.
  std::string output;             // Empty: for hotconf itself and every output.
};

// The values that it puts in force. Fails on a name that it could only have by mistake. Pure.
Result<std::vector<OutputValue>> ValuesToRelease(const ReleaseRequest& request,
                                                 const Snapshot& snapshot);

// Whether every output that `key` is held for is ending that by its own `restart`.
bool IsBeingRestarted(const std::string& key, const Snapshot& snapshot,
                      const std::vector<OutputStatus>& outputs);

}  // namespace hotconf
