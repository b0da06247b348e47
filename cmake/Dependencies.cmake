# What the library links must also be found by hotconfConfig.cmake.
find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
if(HOTCONF_PROGRAM)
  find_package(CLI11 REQUIRED)
  find_package(Boost 1.81 CONFIG REQUIRED)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
# Its CMake target has a different name in 0.7 and 0.8; its pkg-config name does not.
pkg_check_modules(yaml-cpp REQUIRED IMPORTED_TARGET yaml-cpp)
# As a shared library: compiled from its headers without NDEBUG, it aborts on some bad input.
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
# RE2's pkg-config file asks for -std=c++11, which would override ours.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")

find_program(HOTCONF_CCACHE ccache)
if(HOTCONF_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Both keep the checkout's path out of the objects, so that another clone finds them cached.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${HOTCONF_CCACHE})
  add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}=.)
endif()
