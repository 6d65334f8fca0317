file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE rushlight_internal PkgConfig::cmocka)
  target_compile_definitions(${name} PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures"
                                             $<$<BOOL:${CMAKE_CROSSCOMPILING}>:EMULATED>)
  foreach(isa IN LISTS RUSHLIGHT_ISAS)
    add_test(NAME ${name}.${isa} COMMAND ${name})
    set_tests_properties(${name}.${isa} PROPERTIES ENVIRONMENT RUSHLIGHT_ISA=${isa} SKIP_REGULAR_EXPRESSION
                                                   "RUSHLIGHT_ISA is \"${isa}\", but this CPU runs only")
  endforeach()
endforeach()
