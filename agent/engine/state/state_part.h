// How the encoder cuts lists into parts, and finds those that it need not encode again.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "agent/engine/state/blob_folder.h"
#include "agent/engine/state/history.h"
#include "base/core/json.h"
#include "config/layer.h"

namespace hotconf {

// A run of a list's items, encoded. Immutable.
struct StatePart {
  Json reference;  // What stands for it in its list.
  // Kept alive, so that an equal address means an equal item. Empty if they have no addresses.
  std::vector<std::shared_ptr<const void>> items;
  bool ends_itself = false;  // It would end there even if its list went on.
  std::vector<BlobClaim> blobs;
  std::vector<std::shared_ptr<const StatePart>> parts;  // Of the lists within its items.
};
using StatePartPtr = std::shared_ptr<const StatePart>;

// A list within an item is cut into parts only if it is longer.
inline constexpr size_t kLeastPartWeight = 64;
inline constexpr size_t kMostPartWeight = 512;

// Says where a part ends. That goes by the items' names and not by their places, so adding or
// removing one leaves the other parts as they were.
class PartCutter {
 public:
  bool EndsWith(const Value& value) { return EndsWith(value.key, 1); }
  bool EndsWith(const Entry& entry) { return EndsWith(entry.key, 1); }
  bool EndsWith(const Layer& layer) {
    return EndsWith(layer.origin->object.name,
                    1 + std::min(layer.entries.size(), kLeastPartWeight));
  }
  static bool EndsWith(const Attempt&) { return true; }

 private:
  bool EndsWith(std::string_view name, size_t weight) {
    constexpr size_t kWeightBetweenCuts = 128;  // On average.
    weight_ += weight;
    return weight_ >= kMostPartWeight ||
           (weight_ >= kLeastPartWeight &&
            std::hash<std::string_view>()(name) % kWeightBetweenCuts < weight);
  }

  size_t weight_ = 0;
};

// The parts of an earlier encoding.
class EarlierParts {
 public:
  void AddThoseOf(const StatePart& holder) {
    for (const StatePartPtr& part : holder.parts) {
      if (!part->items.empty()) by_first_item_.emplace(part->items.front().get(), part);
      AddThoseOf(*part);
    }
  }

  // The one that a list which goes on with `rest` would get next. Null if there is none.
  template <typename T>
  StatePartPtr Find(std::span<const std::shared_ptr<const T>> rest) const {
    for (auto [found, end] = by_first_item_.equal_range(rest.front().get()); found != end;
         ++found) {
      const StatePart& part = *found->second;
      const size_t size = part.items.size();
      if ((part.ends_itself ? size <= rest.size() : size == rest.size()) &&
          std::equal(part.items.begin(), part.items.end(), rest.begin())) {
        return found->second;
      }
    }
    return nullptr;
  }

 private:
  std::unordered_multimap<const void*, StatePartPtr> by_first_item_;
};

}  // namespace hotconf
