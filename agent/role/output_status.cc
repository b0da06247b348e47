#include "agent/role/output_status.h"

#include <algorithm>
#include <array>

namespace hotconf {

namespace {

constexpr std::array<std::string_view, 9> kStateNames = {"waiting",   "writing",   "restarting",
                                                         "notifying", "verifying", "delivered",
                                                         "refused",   "undone",    "failing"};

}  // namespace

std::string_view NameOf(OutputState state) { return kStateNames.at(static_cast<size_t>(state)); }

std::optional<OutputState> OutputStateNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kStateNames, name);
  if (found == kStateNames.end()) return std::nullopt;
  return static_cast<OutputState>(found - kStateNames.begin());
}

std::optional<ExitCode> ExitCodeOf(OutputState state) {
  if (state == OutputState::kDelivered) return ExitCode::kOk;
  if (state == OutputState::kRefused || state == OutputState::kUndone) return ExitCode::kFailed;
  return std::nullopt;
}

std::string_view NameOf(Evidence evidence) {
  constexpr std::array kNames = {"checked", "answered", "confirmed", "healthy"};
  return kNames.at(static_cast<size_t>(evidence));
}

}  // namespace hotconf
