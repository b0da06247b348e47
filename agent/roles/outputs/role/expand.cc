#include "agent/roles/outputs/role/expand.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace hotconf::outputs {

Expansion ExpandEnvironment(const Value& value) {
  constexpr std::string_view kNameBytes =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  constexpr size_t kNone = std::string_view::npos;
  const std::string_view text = value.text();
  Expansion expansion;
  size_t copied = 0;
  for (size_t open = text.find("$("); open != kNone; open = text.find("$(", open + 2)) {
    const size_t close = text.find_first_not_of(kNameBytes, open + 2);
    if (close == kNone || close == open + 2 || text[close] != ')') continue;
    const std::string name(text.substr(open + 2, close - open - 2));
    const char* const variable = std::getenv(name.c_str());
    if (variable == nullptr) {
      if (expansion.unset++ > 0) continue;
      expansion.first_unset = fmt::format(
          "line {} uses $({}), which is not set",
          std::ranges::count(text.substr(0, open), '\n') + 1,
          value.secret || !value.readers().everyone ? kRedacted : std::string_view(name));
      continue;
    }
    expansion.text.append(text.substr(copied, open - copied)).append(variable);
    expansion.filled_in.push_back(MakeBytes(variable));
    copied = close + 1;
  }
  expansion.text.append(text.substr(copied));
  return expansion;
}

}  // namespace hotconf::outputs
