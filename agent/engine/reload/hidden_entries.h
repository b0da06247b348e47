// Entries that have passed the verdict and yet have no effect, because another object's win.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/engine/reload/source_content.h"
#include "agent/engine/reload/status.h"

namespace hotconf {

// Remembers, for one source, which version of its object last changed each entry.
class EditedEntries {
 public:
  // The source's last good layers were `before`, and are now `after`.
  void Note(const std::vector<LayerPtr>& before, const std::vector<LayerPtr>& after);
  // Those entries of `layer` for which `running` has another object's value. `holds` are its.
  std::vector<HiddenEntry> HiddenIn(const Layer& layer, const Snapshot& running,
                                    const HoldsByKey& holds) const;

 private:
  std::map<ObjectId, std::map<std::string, std::string>> versions_;  // By object and key.
};

// A warning for each entry that a source with `onCollision: warn` has lost to another such source.
Errors CollisionsBetween(const std::vector<SourceContent>& contents, const Snapshot& snapshot);

}  // namespace hotconf
