#pragma once

#include "base/core/result.h"
#include "base/document/document.h"

namespace hotconf::placement {

// Holds a Placement against the schema of its custom resource. The errors are values of the wrong
// JSON type, such as "3" for 3, which a Reader would accept. The warnings are the unknown keys of
// its spec, which the API server would drop.
Findings CheckShape(const Node& placement);

}  // namespace hotconf::placement
