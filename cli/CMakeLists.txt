add_executable(rushlight_cli
  bench.c failure.c inputs.c inspect.c made_up.c main.c options.c print.c report.c request.c run.c sparse.c
  values.c)
set_target_properties(rushlight_cli PROPERTIES
  OUTPUT_NAME rushlight
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(rushlight_cli PRIVATE rushlight_static PkgConfig::jansson)

if(SKBUILD)
  install(TARGETS rushlight_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS rushlight_cli RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
  configure_file(rushlight.1.in rushlight.1 @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rushlight.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
