cmake_minimum_required(VERSION 3.25)
project(greeter LANGUAGES CXX)

set(HOTCONF_GIT_URL "" CACHE STRING "Build hotconf from this repository; empty finds an installed one")
if(HOTCONF_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(hotconf GIT_REPOSITORY ${HOTCONF_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(hotconf)
else()
  find_package(hotconf 0.1 REQUIRED)
endif()

add_executable(greeter greeter.cc)
target_link_libraries(greeter PRIVATE hotconf::hotconf)
