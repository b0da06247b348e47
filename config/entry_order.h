#pragma once

#include <cstddef>
#include <vector>

#include "config/layer.h"

namespace hotconf {

// All the entries of some layers, by key. Those of one key go from the highest priority to the
// lowest, with empty mappings last. Immutable; any thread.
class EntryOrder {
 public:
  struct Item {
    const EntryPtr* entry;  // Within its layer.
    size_t layer;

    bool operator==(const Item&) const = default;
  };

  // `layers` are lowest priority first, and any may be null. `earlier`, which may be null too, only
  // saves sorting the layers that it shares with them.
  EntryOrder(std::vector<LayerPtr> layers, const EntryOrder* earlier);

  const std::vector<Item>& items() const { return items_; }

 private:
  std::vector<LayerPtr> layers_;
  std::vector<Item> items_;
};

}  // namespace hotconf
