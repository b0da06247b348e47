#pragma once

#include "agent/roles/static_pods/patch/field_table.h"
#include "base/core/json_fwd.h"
#include "base/core/result.h"

namespace hotconf::patch {

// The two implementations of the strategic merge patch disagree. In Kubernetes, `$patch: delete`
// empties a mapping and items that the patch names keep their place. In kustomize it removes the
// mapping, and they move to the front.
enum class Dialect { kKubernetes, kKustomize };

// `original`, an object of `field`'s type, with `patch` laid over it. Knows `null`, `$patch`,
// `$retainKeys`, `$setElementOrder` and `$deleteFromPrimitiveList`. Pure.
Result<Json> StrategicMerge(const Json& original, const Json& patch, const Field& field,
                            Dialect dialect);

}  // namespace hotconf::patch
