cmake_minimum_required(VERSION 3.25)
project(hotconf VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Event-driven configuration hot-reload agent")

# As part of another project, hotconf is only the library.
option(HOTCONF_PROGRAM "Build the program as well as the library" ${PROJECT_IS_TOP_LEVEL})
option(HOTCONF_TESTS "Build the tests" ${HOTCONF_PROGRAM})
option(HOTCONF_INSTALL "Add what is built to `cmake --install`" ${PROJECT_IS_TOP_LEVEL})
option(HOTCONF_WERROR "Treat compiler warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

if(HOTCONF_PROGRAM)
  hotconf_add_layers(base config watchers agent)
  include(cmake/Program.cmake)
endif()
include(cmake/Library.cmake)

if(HOTCONF_INSTALL)
  include(cmake/Install.cmake)
endif()

if(HOTCONF_PROGRAM AND HOTCONF_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/layers)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/bench)
endif()
