#pragma once

#include <string_view>

#include "agent/engine/reload/request.h"
#include "agent/engine/reload/verdict_input.h"
#include "agent/engine/state/saved_state.h"

namespace hotconf {

// After each verdict that passes under a rollback, the one that makes it too: keeps track of
// whether it keeps an edit out. A newly issued secret is no edit. Pure.
void NoteEdits(Trigger trigger, const VerdictOutput& result, std::string_view hash_key, Pin& pin);

}  // namespace hotconf
