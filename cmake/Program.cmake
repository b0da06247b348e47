# The hotconf program: the command line, and every layer that was declared with hotconf_feature().
get_property(features GLOBAL PROPERTY HOTCONF_FEATURES)
set(includes "")
set(calls "")
foreach(feature IN LISTS features)
  get_target_property(folder hotconf_${feature} HOTCONF_FOLDER)
  string(APPEND includes "#include \"${folder}/feature.h\"\n")
  string(APPEND calls "${feature}::MakeFeature(), ")
endforeach()
file(CONFIGURE OUTPUT features.cc @ONLY CONTENT [[
#include "agent/cli/program.h"
@includes@
namespace hotconf {
std::vector<Feature> AllFeatures() { return {@calls@}; }
}  // namespace hotconf
]])

list(TRANSFORM features PREPEND hotconf_)
add_executable(hotconf agent/cli/main.cc ${PROJECT_BINARY_DIR}/features.cc)
hotconf_compile_options(hotconf)
target_link_libraries(hotconf PRIVATE hotconf_cli ${features})
target_link_options(hotconf PRIVATE LINKER:--export-dynamic-symbol=_gnutls_global_init_skip)
