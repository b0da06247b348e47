find_package(benchmark REQUIRED)

# Each LAYER_bench.cc, or LAYER_SUBJECT_bench.cc, is a program that links that layer. As a test it
# runs each benchmark once, which shows that it works and nothing about its speed.
file(GLOB sources CONFIGURE_DEPENDS *_bench.cc)
add_custom_target(benchmarks)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  string(REGEX MATCH "^[^_]+" layer ${name})
  add_executable(${name} ${source})
  add_dependencies(benchmarks ${name})
  hotconf_compile_options(${name})
  target_link_libraries(${name} PRIVATE hotconf_${layer} benchmark::benchmark_main)
  add_test(NAME ${name} COMMAND ${name} --benchmark_min_time=0)
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "ERROR OCCURRED")
endforeach()
