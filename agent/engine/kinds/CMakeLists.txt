# The folders of watchers/ that hold kinds of source, in the order that messages list them.
set(watchers file kube url env etcd consul vault)

list(TRANSFORM watchers PREPEND watchers/ OUTPUT_VARIABLE folders)
file(GLOB unlisted CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/watchers/*/*)
list(TRANSFORM unlisted REPLACE "/[^/]+$" "")
list(REMOVE_DUPLICATES unlisted)
list(REMOVE_ITEM unlisted watchers/source watchers/remote ${folders})
if(unlisted)
  message(FATAL_ERROR "${unlisted} is missing from the list in ${CMAKE_CURRENT_LIST_FILE}")
endif()

hotconf_layer(USES ${folders})

set(declarations "")
foreach(name IN LISTS watchers)
  string(APPEND declarations "namespace ${name}_watcher { std::vector<SourceKind> Kinds(); }\n")
endforeach()
list(TRANSFORM watchers APPEND _watcher::Kinds OUTPUT_VARIABLE functions)
string(JOIN ", " functions ${functions})
file(CONFIGURE OUTPUT generated/watchers.inc @ONLY
     CONTENT "@declarations@constexpr std::array kWatchers = {@functions@};\n")
target_include_directories(${layer} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
