# `cmake --install` has two components: `library` and `program`.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hotconf)
write_basic_package_version_file(hotconfConfigVersion.cmake COMPATIBILITY SameMajorVersion)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
install(TARGETS libhotconf EXPORT hotconfTargets)
install(DIRECTORY include/hotconf TYPE INCLUDE)
install(EXPORT hotconfTargets NAMESPACE hotconf:: DESTINATION ${package_dir})
install(FILES cmake/hotconfConfig.cmake ${PROJECT_BINARY_DIR}/hotconfConfigVersion.cmake
        DESTINATION ${package_dir})

if(NOT HOTCONF_PROGRAM)
  return()
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS hotconf)
install(FILES deploy/systemd/sysusers.conf RENAME hotconf.conf DESTINATION lib/sysusers.d)
install(DIRECTORY docs/ TYPE DOC)
install(FILES CHANGELOG.md TYPE DOC)
install(DIRECTORY examples/quickstart DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(FILES deploy/systemd/nginx.conf DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples/systemd)

file(READ cmake/InstallGenerated.cmake.in script)
string(CONFIGURE "${script}" script @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/InstallGenerated.cmake.in)
install(CODE "${script}")
