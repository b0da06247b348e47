# The hotconf program: the command line, and every layer that was declared with hotconf_feature().
get_property(features GLOBAL PROPERTY HOTCONF_FEATURES)
set(declarations "")
set(calls "")
foreach(folder IN LISTS features)
  hotconf_targets(target ${folder})
  get_target_property(namespace ${target} HOTCONF_NAMESPACE)
  string(APPEND declarations "namespace ${namespace} { Feature MakeFeature(); }\n")
  string(APPEND calls "${namespace}::MakeFeature(), ")
endforeach()
file(CONFIGURE OUTPUT features.cc @ONLY CONTENT [[
#include "agent/cli/commands/program.h"
namespace hotconf {
@declarations@
std::vector<Feature> AllFeatures() { return {@calls@}; }
}  // namespace hotconf
]])

hotconf_targets(uses agent/cli/commands ${features})
add_executable(hotconf agent/cli/commands/main.cc ${PROJECT_BINARY_DIR}/features.cc)
hotconf_compile_options(hotconf)
target_link_libraries(hotconf PRIVATE ${uses})
target_link_options(hotconf PRIVATE LINKER:--gc-sections
                    LINKER:--export-dynamic-symbol=_gnutls_global_init_skip)
