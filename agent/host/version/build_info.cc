#include "agent/host/version/build_info.h"

namespace hotconf {

std::vector<std::pair<std::string, std::string>> BuildInfo() {
  return {{"version", HOTCONF_VERSION},
          {"date", HOTCONF_DATE},
          {"compiler", HOTCONF_COMPILER},
          {"arch", HOTCONF_ARCH},
          {"commit", HOTCONF_COMMIT}};
}

std::string BuildInfoLine() {
  std::string line;
  for (const auto& [name, value] : BuildInfo()) {
    line.append(line.empty() ? "" : " ").append(name).append("=").append(value);
  }
  return line;
}

}  // namespace hotconf
