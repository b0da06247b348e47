#include "agent/role/role.h"
#include "agent/roles/debugger/role/commands.h"
#include "agent/roles/debugger/role/role.h"

namespace hotconf::debugger {

Feature MakeFeature() {
  return {.section = "debugger",
          .read =
              [](const Reader& section, const PlanContext& context) {
                return std::make_unique<DebuggerPlan>(ReadOptions(section, context));
              },
          .commands = {PlacementExplainCommand(), PodExplainCommand()}};
}

}  // namespace hotconf::debugger
