#include <memory>

#include "agent/role/role.h"
#include "agent/roles/extender/extender.h"

namespace hotconf::extender {

Feature MakeFeature() {
  return {.section = "extender",
          .read =
              [](const Reader& section, const PlanContext& context) {
                return std::make_unique<ExtenderPlan>(ReadOptions(section, context));
              },
          .compilers = {scheduling::PoliciesCompiler()}};
}

}  // namespace hotconf::extender
