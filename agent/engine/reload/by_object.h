#pragma once

#include <map>
#include <span>

#include "agent/engine/reload/source_content.h"

namespace hotconf {

// Finds what an earlier list of one source's layers or parsed objects has for an object. Asked in
// the order of that list, as it is after an edit, it need neither search nor read them. The list
// must outlive it.
template <typename Item>
class ByObject {
 public:
  explicit ByObject(std::span<const Item> items) : items_(items) {}

  // `key` is the object's layer if the items are layers, and otherwise the object. Null if absent.
  template <typename Key>
  const Item* Find(const Key& key) {
    if (next_ < items_.size()) {
      const Key& expected = KeyOf(items_[next_]);
      if (expected == key || IdOf(expected) == IdOf(key)) return &items_[next_++];
    }
    if (by_id_.empty()) {
      for (size_t i = 0; i < items_.size(); ++i) {
        by_id_.emplace_hint(by_id_.end(), &IdOf(KeyOf(items_[i])), i);
      }
    }
    const auto found = by_id_.find(&IdOf(key));
    if (found == by_id_.end()) return nullptr;
    next_ = found->second + 1;
    return &items_[found->second];
  }

 private:
  struct IdLess {
    bool operator()(const ObjectId* a, const ObjectId* b) const { return *a < *b; }
  };

  static const LayerPtr& KeyOf(const LayerPtr& layer) { return layer; }
  static const ObjectPtr& KeyOf(const ParsedObject& parsed) { return parsed.object; }
  static const ObjectId& IdOf(const LayerPtr& layer) { return layer->origin->object; }
  static const ObjectId& IdOf(const ObjectPtr& object) { return object->id; }

  std::span<const Item> items_;
  size_t next_ = 0;
  std::map<const ObjectId*, size_t, IdLess> by_id_;  // Filled when it is first needed.
};

}  // namespace hotconf
