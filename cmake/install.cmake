# The C package: headers, libraries, and the files by which pkg-config and CMake find them.
include(CMakePackageConfigHelpers)

install(DIRECTORY include/rushlight TYPE INCLUDE)
install(TARGETS rushlight EXPORT rushlight INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS rushlight_static)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/rushlight)
install(EXPORT rushlight NAMESPACE rushlight:: FILE rushlight-config.cmake DESTINATION ${package_directory})
write_basic_package_version_file(rushlight-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rushlight-config-version.cmake DESTINATION ${package_directory})

# Paths are relative to the .pc file, since `cmake --install --prefix` chooses the prefix after this runs.
file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT rushlight.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@libdir_to_includedir@

Name: rushlight
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Requires.private: jansson libarchive sleef libxxhash
Cflags: -I${includedir}
Libs: -L${libdir} -lrushlight
Libs.private: -lm -ldl -pthread
]])
install(FILES ${PROJECT_BINARY_DIR}/rushlight.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
