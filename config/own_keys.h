// The entries that hotconf itself obeys, whatever the schema.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/core/log.h"
#include "config/compiler.h"
#include "config/schema.h"

namespace hotconf {

inline constexpr std::string_view kHotRefreshKey = "service.enableConfigHotRefresh";

struct OwnSettings : Compiled {
  LogLevels log_levels;
  bool hot_refresh = true;
  std::optional<int32_t> qps;
  std::optional<int32_t> burst;
};

bool IsOwnKey(std::string_view key);
// The rule for an own key that the schema does not name. Null for other keys.
const KeyRule* OwnKeyRule(std::string_view key);

// A bad log level is only a warning, and is skipped.
OwnSettings ReadOwnSettings(const Snapshot& draft, Findings& findings);

}  // namespace hotconf
