hotconf_layer()

execute_process(COMMAND git log -1 "--format=%h;%cs" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
# Git appends to this file whenever HEAD moves, so that a build after a pull names the new commit.
execute_process(COMMAND git rev-parse --path-format=absolute --git-path logs/HEAD
                WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE reflog OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(EXISTS "${reflog}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${reflog}")
endif()
list(APPEND commit unknown unknown)  # Outside a git checkout.
list(GET commit 0 hash)
list(GET commit 1 date)  # The commit's, so that a build can be reproduced.
target_compile_definitions(${layer} PRIVATE
  HOTCONF_VERSION="${PROJECT_VERSION}" HOTCONF_COMMIT="${hash}" HOTCONF_DATE="${date}"
  HOTCONF_COMPILER="${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION}"
  HOTCONF_ARCH="${CMAKE_SYSTEM_PROCESSOR}")
