// What others have put where our files are to go. Blocking.
#pragma once

#include <map>
#include <string>

#include "agent/roles/outputs/folder/directory.h"
#include "agent/roles/outputs/folder/options.h"
#include "agent/roles/outputs/folder/slot.h"

namespace hotconf::folder {

struct Takeover {
  std::map<std::string, Error> obstacles;  // By the name of the file that cannot be placed.
  Files originals;                         // Someone's own, that ours would replace.
  // The manifests of writers that are not running, without the names that we would take from them.
  std::map<Slot, Manifest> yielding;
};

// `names` are of the files that are to be written.
Result<Takeover> PlanTakeover(const Directory& root, const Slot& slot, Layout layout,
                              const Manifest& owned, const Names& names);

// False if `b` is null.
bool SameContent(const File& a, const File* b);

// The files in the subfolders of a set that hotconf did not write.
Result<Names> GuestsIn(const Directory& set, const Manifest& owned);

}  // namespace hotconf::folder
