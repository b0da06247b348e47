cmake_minimum_required(VERSION 3.25)
project(hotconf VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Event-driven configuration hot-reload agent")

option(HOTCONF_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HOTCONF_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(base)
add_subdirectory(config)
hotconf_add_subdirectories(watchers)
hotconf_add_subdirectories(agent)
include(cmake/Program.cmake)

if(HOTCONF_TESTS)
  enable_testing()
  hotconf_add_subdirectories(tests)
endif()
