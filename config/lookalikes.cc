#include "config/lookalikes.h"

#include <algorithm>

#include "base/core/text.h"

namespace hotconf {
namespace {

constexpr size_t kLongestSlip = 2;  // In characters, which are next to each other.

std::string LooseName(std::string_view key) {
  std::string loose = ToLower(key);
  std::erase_if(loose, [](char c) { return c == '.' || c == '-' || c == '_'; });
  return loose;
}

// Names that differ in a number are a series.
bool CanBeSlip(std::string_view part) {
  return part.size() <= kLongestSlip &&
         std::ranges::none_of(part, [](char c) { return c >= '0' && c <= '9'; });
}

// A hash of each text that is left of `loose` once a possible slip, or nothing, is cut out. So a
// name and its near miss have one in common.
std::vector<uint32_t> RemnantsOf(std::string_view loose) {
  // A text is read as a number in this base, so that the two sides of a cut can be joined.
  constexpr uint32_t kBase = 16'777'619;
  const auto digit = [loose](size_t i) -> uint32_t { return static_cast<unsigned char>(loose[i]); };
  std::vector<uint32_t> from(loose.size() + 1);
  for (size_t i = loose.size(); i-- > 0;) from[i] = digit(i) + kBase * from[i + 1];

  std::vector<uint32_t> remnants = {from[0]};
  remnants.reserve(1 + kLongestSlip * loose.size());
  uint32_t before = 0;
  uint32_t weight = 1;
  for (size_t cut = 0; cut < loose.size(); ++cut) {
    for (size_t end = cut + 1; end <= loose.size() && CanBeSlip(loose.substr(cut, end - cut));
         ++end) {
      remnants.push_back(before + weight * from[end]);
    }
    before += weight * digit(cut);
    weight *= kBase;
  }
  return remnants;
}

}  // namespace

bool IsBelow(std::string_view key, std::string_view above) {
  return key.size() > above.size() && key[above.size()] == '.' &&
         EqualsIgnoringCase(key.substr(0, above.size()), above);
}

bool IsNearMiss(std::string_view key, std::string_view meant) {
  const std::string loose_key = LooseName(key);
  const std::string loose_meant = LooseName(meant);
  std::string_view given = loose_key;
  std::string_view known = loose_meant;
  while (!given.empty() && !known.empty() && given.front() == known.front()) {
    given.remove_prefix(1);
    known.remove_prefix(1);
  }
  while (!given.empty() && !known.empty() && given.back() == known.back()) {
    given.remove_suffix(1);
    known.remove_suffix(1);
  }
  if (given.empty() && known.empty()) return true;
  if (!CanBeSlip(given) || !CanBeSlip(known)) return false;
  if (given.size() == 2 && known.size() == 2) return given[0] == known[1] && given[1] == known[0];
  // Short names are all near each other.
  const size_t last_name = meant.size() - (meant.rfind('.') + 1);
  if (given.size() <= 1 && known.size() <= 1) return last_name >= 4;
  return (given.empty() || known.empty()) && last_name >= 8;
}

Lookalikes::Lookalikes(std::vector<std::string> names) : names_(std::move(names)) {
  std::ranges::sort(names_);
  for (Index i = 0; i < names_.size(); ++i) {
    longest_ = std::max(longest_, names_[i].size());
    by_lower_case_.emplace_back(ToLower(names_[i]), i);
    for (const uint32_t remnant : RemnantsOf(LooseName(names_[i]))) {
      by_remnant_.emplace_back(remnant, i);
    }
  }
  std::ranges::sort(by_lower_case_);
  std::ranges::sort(by_remnant_);
}

std::vector<std::string_view> Lookalikes::Of(std::string_view key) const {
  if (empty()) return {};
  std::vector<Index> found;
  AddAboveAndBelow(key, found);
  AddNearMisses(key, found);
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  std::vector<std::string_view> names;
  names.reserve(found.size());
  for (const Index i : found) names.emplace_back(names_[i]);
  return names;
}

void Lookalikes::AddAboveAndBelow(std::string_view key, std::vector<Index>& found) const {
  const auto from = [this](std::string_view start) {
    return std::ranges::lower_bound(by_lower_case_, start, {},
                                    [](const auto& row) -> std::string_view { return row.first; });
  };
  const std::string prefix = ToLower(key) + '.';
  const auto end = by_lower_case_.end();
  for (auto row = from(prefix); row != end && row->first.starts_with(prefix); ++row) {
    found.push_back(row->second);
  }
  for (size_t dot = key.find('.'); dot <= longest_; dot = key.find('.', dot + 1)) {
    const std::string_view above(prefix.data(), dot);
    for (auto row = from(above); row != end && row->first == above; ++row) {
      found.push_back(row->second);
    }
  }
}

void Lookalikes::AddNearMisses(std::string_view key, std::vector<Index>& found) const {
  const std::string loose = LooseName(key);
  if (loose.size() > longest_ + kLongestSlip) return;
  for (const uint32_t remnant : RemnantsOf(loose)) {
    auto row = std::ranges::lower_bound(by_remnant_, std::pair(remnant, Index{0}));
    for (; row != by_remnant_.end() && row->first == remnant; ++row) {
      if (IsNearMiss(key, names_[row->second])) found.push_back(row->second);
    }
  }
}

}  // namespace hotconf
