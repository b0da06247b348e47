// Content belongs to the whole address that it came from, though only a part of that is shown.
// Loop thread only.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/engine/reload/source_set.h"
#include "agent/engine/state/saved_state.h"

namespace hotconf {

SourceAddresses AddressesOf(const SourceSet& sources, std::string_view hash_key);

// Those that `saved` was made with. A state that has none recorded is taken to be of `sources`,
// unless its objects are of another namespace.
SourceAddresses AddressesIn(const SavedState& saved, const SourceSet& sources,
                            std::string_view hash_key);

// A place that is shown as before, but where one address has given way to another. Nothing in the
// history would tell what the one gave from what the other did.
std::optional<std::string> MovedPlace(const SourceAddresses& before, const SourceAddresses& after);

}  // namespace hotconf
