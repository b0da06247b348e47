# hotconf::hotconf is one archive, libhotconf.a: agent/library and all the layers under it.

set(layers "")
set(third_party "")
hotconf_targets(unseen agent/library)
while(unseen)
  list(POP_FRONT unseen target)
  if(NOT target MATCHES "^hotconf\\.(.+)")
    list(APPEND third_party ${target})
  elseif(NOT target IN_LIST layers)
    if(NOT TARGET ${target})  # Without the program, a layer is added only when it is reached.
      string(REPLACE "." "/" folder ${CMAKE_MATCH_1})
      add_subdirectory(${folder})
    endif()
    list(APPEND layers ${target})
    get_target_property(links ${target} LINK_LIBRARIES)
    list(APPEND unseen ${links})
  endif()
endwhile()
list(REMOVE_DUPLICATES third_party)
# Headers alone: nothing to link.
list(REMOVE_ITEM third_party nlohmann_json::nlohmann_json spdlog::spdlog_header_only)

list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(libhotconf STATIC ${objects})
add_library(hotconf::hotconf ALIAS libhotconf)
add_dependencies(libhotconf ${layers})
set_target_properties(libhotconf PROPERTIES
  OUTPUT_NAME hotconf EXPORT_NAME hotconf LINKER_LANGUAGE CXX)
target_compile_features(libhotconf INTERFACE cxx_std_20)
target_include_directories(libhotconf INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(libhotconf PRIVATE ${third_party})
