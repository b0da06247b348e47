#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <unordered_set>

#include "config/snapshot.h"

namespace hotconf {

// A saved state has each value several times: in force, in its source's content, and on both sides
// of the history. This makes one copy of them again. Each call gives what an earlier one gave, if
// that is the same and is still the latest of its key.
class Repeats {
 public:
  std::shared_ptr<const Origin> Share(Origin origin);
  // Their origins and entries must be from here.
  EntryPtr Share(Entry entry);
  ValuePtr Share(Value value);

 private:
  struct ByKey {
    size_t operator()(const EntryPtr& entry) const {
      return std::hash<std::string>()(entry->key) ^ std::hash<const void*>()(entry->origin.get());
    }
    bool operator()(const EntryPtr& a, const EntryPtr& b) const {
      return a->origin == b->origin && a->key == b->key;
    }
    size_t operator()(const ValuePtr& value) const { return std::hash<std::string>()(value->key); }
    bool operator()(const ValuePtr& a, const ValuePtr& b) const { return a->key == b->key; }
  };

  std::map<std::tuple<std::string, ObjectId, std::string, std::string>,
           std::shared_ptr<const Origin>>
      origins_;
  std::unordered_set<EntryPtr, ByKey, ByKey> entries_;
  std::unordered_set<ValuePtr, ByKey, ByKey> values_;
};

}  // namespace hotconf
