# The C package: headers, libraries, and the files by which pkg-config and CMake find them.
include(CMakePackageConfigHelpers)

install(DIRECTORY include/rushlight TYPE INCLUDE)
install(TARGETS rushlight EXPORT rushlight-shared)
install(TARGETS rushlight_static EXPORT rushlight-static)

list(JOIN runtime_modules " " modules)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/rushlight)
install(EXPORT rushlight-shared NAMESPACE rushlight:: DESTINATION ${package_directory})
install(EXPORT rushlight-static NAMESPACE rushlight:: DESTINATION ${package_directory})
configure_file(cmake/rushlight-config.cmake.in rushlight-config.cmake @ONLY)
write_basic_package_version_file(rushlight-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rushlight-config.cmake ${PROJECT_BINARY_DIR}/rushlight-config-version.cmake
        DESTINATION ${package_directory})

# Paths are relative to the .pc file, since `cmake --install --prefix` chooses the prefix after this runs.
file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(install_pkg_config name requires libs)
  configure_file(cmake/rushlight.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# The static library has a module of its own. Under `pkg-config --static` the linker would still prefer the
# shared one, and would want all that libarchive links, which Debian's libarchive-dev does not install.
install_pkg_config(rushlight "" -lrushlight)
install_pkg_config(rushlight-static "${modules}" "-l:librushlight.a -lm -ldl -pthread")
