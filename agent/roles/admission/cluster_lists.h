#pragma once

#include <string_view>

#include "agent/roles/admission/toleration.h"
#include "base/core/result.h"
#include "base/document/limits.h"
#include "config/compiler.h"
#include "config/snapshot.h"

namespace hotconf::admission {

// The entry `tolerations.yaml`: what applies where a namespace has no list of its own.
struct ClusterLists : Compiled {
  Tolerations defaults;
  Tolerations whitelist;  // Empty allows everything.
};

// Reads the plugin's `Configuration`. An unknown field is ignored, with a warning.
ClusterLists ParseClusterLists(std::string_view text, const Limits& limits, Findings& findings);

// Gives every snapshot its ClusterLists, which are empty if it has no such entry.
Compiler ClusterListsCompiler();

}  // namespace hotconf::admission
