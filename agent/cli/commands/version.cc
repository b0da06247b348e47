#include <fmt/core.h>

#include "agent/cli/commands/commands.h"
#include "agent/host/version/build_info.h"
#include "base/core/json.h"

namespace hotconf {

Command VersionCommand() {
  return {.name = "version",
          .summary = "Show the version, and how this program was built",
          .flags = {OutputFlag()},
          .run = [](const Arguments& arguments) {
            if (!arguments.json()) {
              fmt::print("hotconf {}\n", BuildInfoLine());
              return ExitCode::kOk;
            }
            Json info;
            for (const auto& [name, value] : BuildInfo()) info[name] = value;
            PrintJson(info);
            return ExitCode::kOk;
          }};
}

}  // namespace hotconf
