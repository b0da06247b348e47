#pragma once

#include <string_view>
#include <vector>

#include "agent/engine/reload/request.h"
#include "agent/engine/reload/verdict_input.h"
#include "agent/engine/state/saved_state.h"

namespace hotconf {

// The layer that gives the `values` of an earlier generation again. Fails if that had a secret
// which was not saved, and which `running` no longer has. Pure.
Result<LayerPtr> LayerToPin(std::vector<ValuePtr> values, const Snapshot& running,
                            std::string_view hash_key);

// After the first verdict under a saved rollback: takes in each secret that it lacked and that has
// not changed, so that a later edit does not get through. Pure.
void RecoverSecrets(const VerdictOutput& result, Pin& pin);

// After each verdict that passes under a rollback, the one that makes it too: keeps track of
// whether it keeps an edit out. A newly issued secret is no edit. Pure.
void NoteEdits(Trigger trigger, const VerdictOutput& result, std::string_view hash_key, Pin& pin);

}  // namespace hotconf
