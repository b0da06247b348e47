// Where one output stands with the content that one source has in force.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace hotconf {

enum class SourceStanding {
  kUnused,     // The output takes nothing from the source.
  kLacking,    // Its files are not known to have the content.
  kBlocked,    // They lack it, as it came together with something that had already failed.
  kRejected,   // The output has refused or undone it.
  kInPlace,    // Its files have it.
  kDelivered,  // And its program has acknowledged it.
};

// The words of the metrics, in that order.
inline constexpr std::array<std::string_view, 6> kSourceStandingNames = {
    "unused", "lacking", "blocked", "rejected", "inPlace", "delivered"};

inline std::string_view NameOf(SourceStanding standing) {
  return kSourceStandingNames.at(static_cast<size_t>(standing));
}

inline std::optional<SourceStanding> SourceStandingNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kSourceStandingNames, name);
  if (found == kSourceStandingNames.end()) return std::nullopt;
  return static_cast<SourceStanding>(found - kSourceStandingNames.begin());
}

}  // namespace hotconf
