find_package(GTest REQUIRED)

add_subdirectory(support)

# tests/unit mirrors the tree: the tests of each layer are one program, NAME_test, that links that
# layer alone.
get_property(layers GLOBAL PROPERTY HOTCONF_LAYERS)
foreach(layer IN LISTS layers)
  get_target_property(folder hotconf_${layer} HOTCONF_FOLDER)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    continue()
  endif()
  add_executable(${layer}_test ${sources})
  hotconf_compile_options(${layer}_test)
  # Optimising a test costs far more time than running it.
  target_compile_options(${layer}_test PRIVATE -O0)
  target_link_libraries(${layer}_test PRIVATE hotconf_${layer} hotconf_test_support
                        GTest::gmock_main)
  add_test(NAME ${layer} COMMAND ${layer}_test)
endforeach()
