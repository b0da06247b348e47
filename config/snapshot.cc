#include "config/snapshot.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

namespace hotconf {
namespace {

const ValuePtr* Locate(const std::vector<ValuePtr>& values, std::string_view key) {
  const auto found = std::ranges::lower_bound(
      values, key, {}, [](const ValuePtr& value) -> std::string_view { return value->key; });
  return found != values.end() && (*found)->key == key ? &*found : nullptr;
}

}  // namespace

bool SameContent(const Entry& a, const Entry& b) {
  return a.key == b.key && a.hash == b.hash &&
         (!a.form.is_parsed() || !b.form.is_parsed() || a.form == b.form);
}

bool Interchangeable(const Entry& a, const Entry& b) {
  const auto members = [](const Entry& e) {
    return std::tie(e.key, e.hash, e.origin, e.line, e.secret, e.control, e.truncated, e.blank,
                    e.readers, e.readers_known, e.form, e.revision);
  };
  const Bytes packed = a.packed();
  return members(a) == members(b) && a.stored_key() == b.stored_key() &&
         (packed && b.packed() ? *packed == *b.packed() : packed == b.packed());
}

HoldsByKey::HoldsByKey(const std::vector<Hold>& holds) {
  sorted_.reserve(holds.size());
  for (const Hold& hold : holds) sorted_.push_back(&hold);
  if (!std::ranges::is_sorted(holds, {}, &Hold::key)) std::ranges::sort(sorted_, {}, &Hold::key);
}

const Hold* HoldsByKey::Find(std::string_view key) const {
  const auto found = std::ranges::lower_bound(sorted_, key, {}, &Hold::key);
  return found != sorted_.end() && (*found)->key == key ? *found : nullptr;
}

Readers Value::readers() const {
  Readers common = entry ? entry->readers : Readers();
  for (const EntryPtr& part : patched) common = CommonReaders(common, part->readers);
  return common;
}

const Value* Snapshot::Find(std::string_view key) const {
  const ValuePtr* found = Locate(values, key);  // No copy: readers share no counter.
  return found != nullptr ? found->get() : nullptr;
}

const Value* Snapshot::FindControl(std::string_view key) const {
  const Value* value = Find(key);
  if (value == nullptr || !value->entry || value->entry->control) return value;
  return FindValue(control_values, key).get();
}

Values AllValues(const Snapshot& snapshot) {
  if (snapshot.empty_mappings.empty()) return snapshot.values;
  std::vector<ValuePtr> all;
  all.reserve(snapshot.values.size() + snapshot.empty_mappings.size());
  std::ranges::merge(snapshot.values, snapshot.empty_mappings, std::back_inserter(all), {},
                     &Value::key, &Value::key);
  return all;
}

std::vector<EntryPtr> ContributingEntries(const Value& value) {
  if (!value.entry) return {};
  std::vector<EntryPtr> entries = {value.entry};
  entries.insert(entries.end(), value.patched.begin(), value.patched.end());
  return entries;
}

std::vector<EntryPtr> DecidingEntries(const Value& value) {
  if (!value.entry) return {};
  if (value.overridden.empty()) return {value.entry};
  const Entry* placing = PlacingEntry(value);
  const Form& own = value.entry->form;
  if (value.key.find('.') == std::string::npos ||
      (own.is_parsed() && own.dots() == value.form.dots())) {
    placing = nullptr;
  }
  std::vector<EntryPtr> entries = {value.entry};
  bool has_obeyed = value.entry->control;
  for (const EntryPtr& entry : value.overridden) {
    const bool obeyed = entry->control && !std::exchange(has_obeyed, true);
    if (obeyed || entry.get() == placing || std::ranges::count(value.patched, entry) > 0) {
      entries.push_back(entry);
    }
  }
  return entries;
}

const Entry* PlacingEntry(const Value& value) {
  for (auto entry = value.overridden.rbegin(); entry != value.overridden.rend(); ++entry) {
    if ((*entry)->form.is_parsed()) return entry->get();
  }
  return value.entry && value.entry->form.is_parsed() ? value.entry.get() : nullptr;
}

ValuePtr FindValue(const std::vector<ValuePtr>& values, std::string_view key) {
  const ValuePtr* found = Locate(values, key);
  return found != nullptr ? *found : nullptr;
}

bool SameValue(const Value* a, const Value* b) {
  if (a == b || a == nullptr || b == nullptr) return a == b;
  return SameCanonicalValue(a, b) &&
         ((!a->spelling && !b->spelling) || *a->written() == *b->written());
}

bool SameCanonicalValue(const Value* a, const Value* b) {
  if (a == b || a == nullptr || b == nullptr) return a == b;
  return a->hash == b->hash && a->type == b->type && a->secret == b->secret && a->form == b->form;
}

}  // namespace hotconf
