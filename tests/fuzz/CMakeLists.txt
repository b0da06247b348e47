# Each NAME_fuzz.cc defines LLVMFuzzerTestOneInput, and links the layers whose headers it includes.
# As a test it replays corpus/NAME; scripts/fuzz makes it search.
option(HOTCONF_FUZZ "Link the fuzz targets with libFuzzer" OFF)

add_library(hotconf_fuzz_replay STATIC replay.cc)
hotconf_compile_options(hotconf_fuzz_replay)

file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cc)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM target)
  string(REGEX REPLACE "_fuzz$" "" name ${target})
  add_executable(${target} ${source})
  hotconf_compile_options(${target})
  hotconf_link_included(${target} ${source})

  if(HOTCONF_FUZZ)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_compile_options(${target} PRIVATE -O0 -UNDEBUG)
    target_link_libraries(${target} PRIVATE hotconf_fuzz_replay)
    add_test(NAME ${target} COMMAND ${target} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  endif()
endforeach()
