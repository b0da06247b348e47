// The secrets in an output's files that were issued for this agent, and so will end. Pure.
#pragma once

#include "agent/roles/outputs/role/catalog.h"
#include "config/issued.h"

namespace hotconf::outputs {

// Those that its program has or is about to get. `inherited` are those that its predecessor gave,
// of which the folder does not tell.
IssuedObjects IssuedInUse(const delivery::Delivery& delivery, const Catalog& catalog,
                          const IssuedObjects& inherited);

// Those that cannot reach its program, which so keeps the files that were found at the start.
IssuedObjects IssuedButKeptOut(const delivery::Delivery& delivery, const Catalog& catalog);

}  // namespace hotconf::outputs
