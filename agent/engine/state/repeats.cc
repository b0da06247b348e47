#include "agent/engine/state/repeats.h"

#include <utility>

namespace hotconf {
namespace {

bool Interchangeable(const Value& a, const Value& b) {
  return SameValue(&a, &b) && a.unsaved == b.unsaved && a.entry == b.entry &&
         a.overridden == b.overridden && a.patched == b.patched;
}

template <typename Set, typename T>
std::shared_ptr<const T> LatestOrNew(Set& latest, T item) {
  auto made = std::make_shared<const T>(std::move(item));
  if (const auto known = latest.find(made); known != latest.end()) {
    if (Interchangeable(**known, *made)) return *known;
    latest.erase(known);
  }
  latest.insert(made);
  return made;
}

}  // namespace

std::shared_ptr<const Origin> Repeats::Share(Origin origin) {
  auto& known = origins_[{origin.source, origin.object, origin.uid, origin.version}];
  if (!known || *known != origin) known = std::make_shared<const Origin>(std::move(origin));
  return known;
}

EntryPtr Repeats::Share(Entry entry) { return LatestOrNew(entries_, std::move(entry)); }

ValuePtr Repeats::Share(Value value) {
  if (value.entry && value.entry->bytes && value.entry->hash == value.hash) {
    value.bytes = value.entry->bytes;
  }
  return LatestOrNew(values_, std::move(value));
}

}  // namespace hotconf
