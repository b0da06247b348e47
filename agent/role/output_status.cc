#include "agent/role/output_status.h"

#include <array>

namespace hotconf {

std::string_view NameOf(OutputState state) {
  constexpr std::array kNames = {"waiting",   "writing", "restarting", "notifying", "verifying",
                                 "delivered", "refused", "undone",     "failing"};
  return kNames.at(static_cast<size_t>(state));
}

std::string_view NameOf(Evidence evidence) {
  constexpr std::array kNames = {"checked", "answered", "confirmed", "healthy"};
  return kNames.at(static_cast<size_t>(evidence));
}

}  // namespace hotconf
