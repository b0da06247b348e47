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

# The kernel maps code 64 KiB at a time, and a template that several layers use is kept where it
# comes first. So the layers that every agent runs are linked first, and those of a role or a
# command that it does not use stay out of memory.
get_property(layers GLOBAL PROPERTY HOTCONF_LAYERS)
list(REMOVE_ITEM layers agent/library)
set(in_order "")
foreach(start IN ITEMS base/core config base agent/engine agent/host/admin agent/host/runtime
                       agent/host/daemon agent/role$ "watchers/(env|file|kube|source)"
                       agent/cli/commands watchers agent)
  set(group ${layers})
  list(FILTER group INCLUDE REGEX "^${start}")
  list(APPEND in_order ${group})
endforeach()
list(REMOVE_DUPLICATES in_order)
hotconf_targets(objects ${in_order})
list(TRANSFORM objects REPLACE ".+" "$<TARGET_OBJECTS:\\0>")

hotconf_targets(uses agent/cli/commands ${features})
add_executable(hotconf agent/cli/commands/main.cc ${PROJECT_BINARY_DIR}/features.cc ${objects})
hotconf_compile_options(hotconf)
target_link_libraries(hotconf PRIVATE ${uses})
target_link_options(hotconf PRIVATE LINKER:--gc-sections
                    LINKER:--export-dynamic-symbol=_gnutls_global_init_skip)

# Not every linker can add to its own script.
include(CheckLinkerFlag)
set(start_script ${CMAKE_CURRENT_LIST_DIR}/start.ld)
check_linker_flag(CXX LINKER:-T,${start_script} HOTCONF_LINKER_INSERTS)
if(HOTCONF_LINKER_INSERTS)
  target_link_options(hotconf PRIVATE $<$<CONFIG:Release>:LINKER:-T,${start_script}>)
  set_property(TARGET hotconf PROPERTY LINK_DEPENDS ${start_script})
endif()
