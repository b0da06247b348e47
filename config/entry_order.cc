#include "config/entry_order.h"

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>

namespace hotconf {
namespace {

constexpr size_t kGone = SIZE_MAX;

bool GoesBefore(const EntryOrder::Item& a, const EntryOrder::Item& b) {
  const Entry& first = **a.entry;
  const Entry& second = **b.entry;
  if (const int order = first.key.compare(second.key); order != 0) return order < 0;
  // Within a layer, the later entry wins.
  return std::tuple(first.form.is_empty_mapping(), b.layer, b.entry) <
         std::tuple(second.form.is_empty_mapping(), a.layer, a.entry);
}

// For each of `before`, its place in `after`, ascending. One that has moved may count as gone.
std::vector<size_t> NewPlaces(const std::vector<LayerPtr>& before,
                              const std::vector<LayerPtr>& after) {
  std::vector<size_t> places(before.size(), kGone);
  size_t from = before.size();
  size_t to = after.size();
  while (from > 0 && to > 0 && before[from - 1] == after[to - 1]) places[--from] = --to;
  for (size_t i = 0; i < std::min(from, to); ++i) {
    if (before[i] == after[i]) places[i] = i;
  }
  return places;
}

}  // namespace

EntryOrder::EntryOrder(std::vector<LayerPtr> layers, const EntryOrder* earlier)
    : layers_(std::move(layers)) {
  std::vector<Item> kept;
  std::vector<bool> known(layers_.size());
  if (earlier != nullptr) {
    const std::vector<size_t> places = NewPlaces(earlier->layers_, layers_);
    kept.reserve(earlier->items_.size());
    for (const Item& item : earlier->items_) {
      if (places[item.layer] == kGone) continue;
      kept.push_back({item.entry, places[item.layer]});
      known[places[item.layer]] = true;
    }
  }
  std::vector<Item> added;
  for (size_t i = 0; i < layers_.size(); ++i) {
    if (known[i] || !layers_[i]) continue;
    for (const EntryPtr& entry : layers_[i]->entries) added.push_back({&entry, i});
  }
  std::ranges::sort(added, GoesBefore);

  items_.reserve(kept.size() + added.size());
  auto rest = kept.begin();
  for (const Item& item : added) {
    const auto place = std::lower_bound(rest, kept.end(), item, GoesBefore);
    items_.insert(items_.end(), std::exchange(rest, place), place);
    items_.push_back(item);
  }
  items_.insert(items_.end(), rest, kept.end());
}

}  // namespace hotconf
