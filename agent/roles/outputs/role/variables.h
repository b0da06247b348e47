// The entries as the variables of `hotconf exec --env`. Pure; any thread.
#pragma once

#include <span>

#include "agent/child/options.h"
#include "agent/roles/outputs/folder/file.h"
#include "config/snapshot.h"

namespace hotconf::outputs {

// One file for each variable, which is never written. Adds a fault for each value that cannot, or
// may not, be one.
folder::Files VariablesOf(std::span<const ValuePtr> values, const child::VariableOptions& options,
                          Errors& errors);

}  // namespace hotconf::outputs
