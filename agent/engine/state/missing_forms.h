// The first release saved no forms. These give its values and entries what can still be told. Pure.
#pragma once

#include "config/current_readers.h"
#include "config/layer.h"

namespace hotconf {

// From its type, and from its entry, which still shows how it was spelt.
void RecoverForm(Value& value);

// The entry that has each key now tells its place in the tree, and its kind too where the saved
// text is plainly of that kind. Gives `saved` back if nothing changes.
LayerPtr WithMissingForms(const LayerPtr& saved, const CurrentReaders& current);

}  // namespace hotconf
