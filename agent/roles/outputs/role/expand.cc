#include "agent/roles/outputs/role/expand.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/core/variables.h"

namespace hotconf::outputs {

Expansion ExpandEnvironment(const Value& value) {
  const std::string_view text = *value.written();
  Expanded expanded = ExpandVariables(text);
  Expansion expansion;
  expansion.text = std::move(expanded.text);
  for (std::string& variable : expanded.filled_in) {
    expansion.filled_in.push_back(MakeBytes(std::move(variable)));
  }
  expansion.unset = expanded.unset.size();
  if (!expanded.unset.empty()) {
    const std::string_view name = expanded.unset.front();
    expansion.first_unset = fmt::format("line {} uses $({}), which is not set",
                                        std::count(text.data(), name.data(), '\n') + 1,
                                        value.confidential() ? kRedacted : name);
  }
  return expansion;
}

}  // namespace hotconf::outputs
