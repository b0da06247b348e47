#include "agent/engine/kinds/kinds.h"

#include <algorithm>
#include <array>
#include <iterator>

namespace hotconf {

#include "watchers.inc"  // kWatchers: the Kinds() of each folder that CMakeLists.txt lists.

const std::vector<SourceKind>& SourceKinds() {
  static const std::vector<SourceKind> kAll = [] {
    std::vector<SourceKind> all;
    for (const auto kinds : kWatchers) std::ranges::move(kinds(), std::back_inserter(all));
    return all;
  }();
  return kAll;
}

const SourceKind* FindSourceKind(std::string_view name) {
  for (const SourceKind& row : SourceKinds()) {
    if (row.kind.name == name) return &row;
  }
  return nullptr;
}

}  // namespace hotconf
