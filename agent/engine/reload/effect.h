// What the contents that wait for their wave would do to this node's files. Pure.
#pragma once

#include <vector>

#include "agent/engine/reload/source_content.h"

namespace hotconf {

// Gives each parsed content that is not in force its `effect`, and takes back the admission of one
// that was admitted only if the files stay, where they would not.
void WeighEffects(const RulesPtr& rules, std::vector<SourceContent>& contents,
                  const Snapshot* running);

}  // namespace hotconf
