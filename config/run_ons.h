// A secret that is wrapped over two lines would be cut short, and its rest would be a key, which
// nothing hides. Pure.
#pragma once

#include <string_view>
#include <vector>

#include "base/formats/format.h"
#include "config/flatten.h"

namespace hotconf {

// Puts an error in place of each of `entries` whose line reads like the rest of a secret above it.
// They are of the file `bytes`, which has been read as `format`.
// Only formats of plain lines have any.
void RefuseRunOns(Format format, std::string_view bytes, const KeyFilter& is_secret,
                  const Limits& limits, std::vector<RawEntry>& entries, Errors& errors);

}  // namespace hotconf
