find_package(benchmark REQUIRED)

# Each NAME_bench.cc is a program that links the layers whose headers it includes. As a test it
# runs each benchmark once, which shows that it works and nothing about its speed.
file(GLOB sources CONFIGURE_DEPENDS *_bench.cc)
add_custom_target(benchmarks)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  add_dependencies(benchmarks ${name})
  hotconf_compile_options(${name})
  hotconf_link_included(${name} ${source})
  target_link_libraries(${name} PRIVATE benchmark::benchmark_main)
  add_test(NAME ${name} COMMAND ${name} --benchmark_min_time=0)
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "ERROR OCCURRED")
endforeach()
target_link_libraries(library_bench PRIVATE hotconf.agent.library)
