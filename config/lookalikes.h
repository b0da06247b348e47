// Which names look like which. Pure.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hotconf {

// `db.password` is below `db`, in any letter case.
bool IsBelow(std::string_view key, std::string_view above);
// Whether one slip of the hand leads from `meant` to `key`. Letter case, `.`, `-` and `_` do not
// count.
bool IsNearMiss(std::string_view key, std::string_view meant);

// Finds the names that a key looks like, without a walk of them all. Immutable; any thread.
class Lookalikes {
 public:
  Lookalikes() = default;
  explicit Lookalikes(std::vector<std::string> names);

  bool empty() const { return names_.empty(); }
  // The names that `key` is above, below or a near miss of, which includes those that it equals in
  // any letter case. Sorted.
  std::vector<std::string_view> Of(std::string_view key) const;

 private:
  using Index = uint32_t;  // Into names_.

  void AddAboveAndBelow(std::string_view key, std::vector<Index>& found) const;
  void AddNearMisses(std::string_view key, std::vector<Index>& found) const;

  std::vector<std::string> names_;  // Sorted, as are the others.
  std::vector<std::pair<std::string, Index>> by_lower_case_;
  std::vector<std::pair<uint32_t, Index>> by_remnant_;
  size_t longest_ = 0;
};

}  // namespace hotconf
