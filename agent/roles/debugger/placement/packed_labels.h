#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/kube/selector.h"

namespace hotconf::placement {

// Labels in one small block. A selector is run over thousands of clusters, and walking a tree for
// each would miss the CPU's cache at every step. A plain value: any thread.
class PackedLabels {
 public:
  PackedLabels() = default;
  explicit PackedLabels(const Labels& labels);

  std::optional<std::string_view> Find(std::string_view key) const;

  bool operator==(const PackedLabels&) const = default;

 private:
  std::string bytes_;  // Keys and values in turn, each after its size.
};

// Lets a Selector match them.
inline std::optional<std::string_view> FindLabel(const PackedLabels& labels, std::string_view key) {
  return labels.Find(key);
}

}  // namespace hotconf::placement
