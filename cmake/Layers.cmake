# A layer is one folder and one static library. It can include only its own headers and those of
# the layers that it names, so a wrong dependency is a compile error.

function(hotconf_compile_options target)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
                         -Wno-missing-field-initializers $<$<BOOL:${HOTCONF_WERROR}>:-Werror>)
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

# hotconf_layer(NAME [USES layer...] [LIBRARIES third-party...]) builds the folder's *.cc files as
# hotconf_NAME.
function(hotconf_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  list(TRANSFORM layer_USES PREPEND hotconf_)
  if(NOT sources)  # A layer of headers alone.
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/empty.cc)
    file(CONFIGURE OUTPUT ${sources} CONTENT "")
  endif()
  add_library(hotconf_${name} STATIC ${sources})
  target_link_libraries(hotconf_${name} PUBLIC ${layer_USES} PRIVATE ${layer_LIBRARIES})
  hotconf_compile_options(hotconf_${name})
  hotconf_expose_folder(hotconf_${name})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set_target_properties(hotconf_${name} PROPERTIES HOTCONF_FOLDER ${folder})
  set_property(GLOBAL APPEND PROPERTY HOTCONF_LAYERS ${name})
endfunction()

# A layer whose feature.h declares `Feature hotconf::NAME::MakeFeature()`, for the program to call.
function(hotconf_feature name)
  hotconf_layer(${name} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY HOTCONF_FEATURES ${name})
endfunction()

# Builds `file` into layer `name`, where `#include "FILE.inc"` is a string literal of its text.
function(hotconf_embed name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT embedded/${file}.inc CONTENT "R\"embedded(@text@)embedded\"" @ONLY)
  target_include_directories(hotconf_${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

function(hotconf_add_subdirectories parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
