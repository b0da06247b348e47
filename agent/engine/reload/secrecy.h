// What has become secret since it was read. Plain values and pure functions: any thread.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/engine/reload/source_spec.h"
#include "agent/engine/state/history.h"
#include "config/verdict.h"

namespace hotconf {

// By the schema, and by the sources that are `sensitive` or read Secrets. `known` has the
// Identity() of the sources before the latest edit. If that edit brings in a secret source,
// whatever no other source still gives in the clear may have moved there, and is secret.
Secrecy SecrecyOf(RulesPtr rules, const std::vector<SourceSpec>& sources,
                  const std::set<std::string>& known);

LayerPtr WithSecretsMarked(const LayerPtr& pinned, const Secrecy& is_secret);
// For the values that may go on being held.
Snapshot WithSecretsMarked(Snapshot running, const Secrecy& is_secret);

}  // namespace hotconf
