#pragma once

#include "config/flatten.h"

namespace hotconf {

// Refuses what a file source would take from a ConfigMap or Secret manifest, but the API server
// would not. Pure. No error quotes a value.
void CheckStorable(const Manifest& manifest, Errors& errors);

}  // namespace hotconf
