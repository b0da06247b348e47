#include "config/snapshot.h"

#include <algorithm>

namespace hotconf {
namespace {

const ValuePtr* Locate(const std::vector<ValuePtr>& values, std::string_view key) {
  const auto found = std::ranges::lower_bound(
      values, key, {}, [](const ValuePtr& value) -> std::string_view { return value->key; });
  return found != values.end() && (*found)->key == key ? &*found : nullptr;
}

}  // namespace

const Value* Snapshot::Find(std::string_view key) const {
  const ValuePtr* found = Locate(values, key);  // No copy: readers share no counter.
  return found != nullptr ? found->get() : nullptr;
}

const Value* Snapshot::FindControl(std::string_view key) const {
  const Value* value = Find(key);
  if (value == nullptr || !value->entry || value->entry->control) return value;
  return FindValue(control_values, key).get();
}

std::vector<EntryPtr> DecidingEntries(const Value& value) {
  if (!value.entry) return {};
  const auto obeyed = std::ranges::find_if(value.overridden, &Entry::control);
  if (value.entry->control || obeyed == value.overridden.end()) return {value.entry};
  return {value.entry, *obeyed};
}

ValuePtr FindValue(const std::vector<ValuePtr>& values, std::string_view key) {
  const ValuePtr* found = Locate(values, key);
  return found != nullptr ? *found : nullptr;
}

bool SameValue(const Value* a, const Value* b) {
  if (a == b || a == nullptr || b == nullptr) return a == b;
  return a->hash == b->hash && a->type == b->type && a->secret == b->secret;
}

}  // namespace hotconf
