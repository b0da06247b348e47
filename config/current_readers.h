#pragma once

#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "config/layer.h"
#include "config/snapshot.h"

namespace hotconf {

// Brings the readers of earlier content, such as a held, pinned or saved value, up to date with the
// objects that it came from. Closing a file closes what it used to hold, but opening one opens only
// what it still holds. Immutable; any thread.
class CurrentReaders {
 public:
  // `layers`, of which any may be null, must outlive it.
  explicit CurrentReaders(const std::vector<LayerPtr>& layers);

  // Each gives its argument back if nothing changes.
  EntryPtr Update(const EntryPtr& earlier) const;
  ValuePtr Update(const ValuePtr& earlier) const;
  LayerPtr Update(const LayerPtr& earlier) const;
  // The entry that its object now has for that key. Null if there is none.
  const Entry* SuccessorOf(const Entry& earlier) const;

 private:
  struct Object {
    const Layer* layer = nullptr;
    std::unordered_map<std::string_view, const Entry*> entries;
  };

  const Object* ObjectOf(const Entry& earlier) const;

  std::map<std::string_view, std::map<ObjectId, Object>> by_source_;
};

}  // namespace hotconf
