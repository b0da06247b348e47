# A layer is one leaf folder and one static library. It can include only its own headers and those
# of the layers that it names, so a wrong dependency is a compile error. LayerOrder.cmake says which
# it may name.

include(${CMAKE_CURRENT_LIST_DIR}/LayerOrder.cmake)

# Most of an idle agent's memory is its mapped code. So a release is optimised for size, but for the
# layers that work on each key, node or request.
set(HOTCONF_HOT_LAYERS
    base/core base/document base/http_server base/kube config
    agent/roles/admission agent/roles/debugger/placement agent/roles/extender
    agent/roles/outputs/go_template agent/roles/outputs/role agent/roles/scheduling)

function(hotconf_compile_options target)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
                         -Wno-missing-field-initializers $<$<BOOL:${HOTCONF_WERROR}>:-Werror>)
endfunction()

# Sets `out` to the targets of those folders. That of base/core is hotconf.base.core.
function(hotconf_targets out)
  list(TRANSFORM ARGN REPLACE "/" ".")
  list(TRANSFORM ARGN PREPEND hotconf.)
  set(${out} ${ARGN} PARENT_SCOPE)
endfunction()

# Makes "FOLDER/x.h" includable by `target` and its users, through a tree that links to this
# folder and no other.
function(hotconf_expose_folder target)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(root ${PROJECT_BINARY_DIR}/layers/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
endfunction()

# hotconf_layer([USES folder...] [LIBRARIES third-party...]) builds the folder's *.cc files, and
# sets `layer` to their target.
function(hotconf_layer)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "USES;LIBRARIES")
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  hotconf_check_order(${folder} ${arg_USES})
  hotconf_targets(target ${folder})
  hotconf_targets(uses ${arg_USES})
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  if(NOT sources)  # A layer of headers alone.
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/empty.cc)
    file(CONFIGURE OUTPUT ${sources} CONTENT "")
  endif()
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC ${uses} PRIVATE ${arg_LIBRARIES})
  hotconf_compile_options(${target})
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-ffunction-sections>)
  if(PROJECT_IS_TOP_LEVEL AND NOT folder IN_LIST HOTCONF_HOT_LAYERS)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()
  hotconf_expose_folder(${target})
  set_property(GLOBAL APPEND PROPERTY HOTCONF_LAYERS ${folder})
  set(layer ${target} PARENT_SCOPE)
endfunction()

# A layer that defines `Feature hotconf::NAMESPACE::MakeFeature()`, for the program to call.
function(hotconf_feature namespace)
  hotconf_layer(${ARGN})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set_target_properties(${layer} PROPERTIES HOTCONF_NAMESPACE ${namespace})
  set_property(GLOBAL APPEND PROPERTY HOTCONF_FEATURES ${folder})
endfunction()

# Builds `file` into this folder's layer, where `#include "FILE.inc"` is a string literal of its
# text.
function(hotconf_embed file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT embedded/${file}.inc CONTENT "R\"embedded(@text@)embedded\"" @ONLY)
  target_include_directories(${layer} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# Adds every layer at or below those folders.
function(hotconf_add_layers)
  list(TRANSFORM ARGN APPEND /CMakeLists.txt)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${ARGN})
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Links `target` with the layers whose headers `source` includes.
function(hotconf_link_included target source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  get_property(folders GLOBAL PROPERTY HOTCONF_LAYERS)
  foreach(folder IN LISTS folders)
    if(text MATCHES "#include \"${folder}/")
      hotconf_targets(used ${folder})
      target_link_libraries(${target} PRIVATE ${used})
    endif()
  endforeach()
endfunction()
