// Keeps the objects of one namespace from taking keys that another namespace has in the same
// source.
#pragma once

#include <vector>

#include "config/verdict.h"

namespace hotconf {

// A key belongs to the namespace whose last good content has it, or else to that of the oldest
// object that asks for it; of equally old ones, to the first candidate's. Only candidates with
// `created` take part.
//
// `layers` has what is proposed for each candidate. One that asks for another namespace's key is
// replaced by its last good content, or by null, and a fault of it is added to `isolated`; or to
// `errors`, if it may not be isolated.
void SettleKeyClaims(const std::vector<Candidate>& candidates, std::vector<LayerPtr>& layers,
                     Errors& isolated, Errors& errors);

}  // namespace hotconf
