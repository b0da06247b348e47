#include "base/core/variables.h"

#include <cstdlib>

namespace hotconf {

Expanded ExpandVariables(std::string_view text) {
  constexpr std::string_view kNameBytes =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  constexpr size_t kNone = std::string_view::npos;
  Expanded expanded;
  size_t copied = 0;
  for (size_t open = text.find("$("); open != kNone; open = text.find("$(", open + 2)) {
    const size_t close = text.find_first_not_of(kNameBytes, open + 2);
    if (close == kNone || close == open + 2 || text[close] != ')') continue;
    const std::string_view name = text.substr(open + 2, close - open - 2);
    const char* const variable = std::getenv(std::string(name).c_str());
    if (variable == nullptr) {
      expanded.unset.push_back(name);
      continue;
    }
    expanded.text.append(text.substr(copied, open - copied)).append(variable);
    expanded.filled_in.emplace_back(variable);
    copied = close + 1;
  }
  expanded.text.append(text.substr(copied));
  return expanded;
}

}  // namespace hotconf
