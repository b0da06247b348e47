find_package(GTest REQUIRED)

add_subdirectory(support)

# tests/unit mirrors the tree: the tests of each layer are one program that links that layer alone.
# Those of base/core are the program base.core_test, and the test base/core.
get_property(folders GLOBAL PROPERTY HOTCONF_LAYERS)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    continue()
  endif()
  hotconf_targets(layer ${folder})
  string(REPLACE "/" "." program ${folder}_test)
  add_executable(${program} ${sources})
  hotconf_compile_options(${program})
  # Optimising a test costs far more time than running it.
  target_compile_options(${program} PRIVATE -O0)
  target_link_libraries(${program} PRIVATE ${layer} hotconf_test_support GTest::gmock_main)
  add_test(NAME ${folder} COMMAND ${program})
endforeach()
