#include "agent/debugger/feature.h"

#include "agent/debugger/commands.h"
#include "agent/debugger/role.h"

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
