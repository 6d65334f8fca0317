# Without AVX-512, gcc takes minutes over generated code that has 64-byte vectors, and clang seconds.
find_program(RUSHLIGHT_CLANG NAMES clang clang-14)
if(RUSHLIGHT_EMULATE_AVX512 AND RUSHLIGHT_CLANG)
  set(avx512_compiler ";RUSHLIGHT_CC=${RUSHLIGHT_CLANG}")
endif()

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
set(threaded test_threads test_serving test_custom_operator test_embeddings test_sharding test_matmul)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE rushlight_internal PkgConfig::cmocka)
  target_compile_definitions(${name} PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures"
                                             $<$<BOOL:${CMAKE_CROSSCOMPILING}>:EMULATED>
                                             $<$<OR:$<BOOL:${RUSHLIGHT_SANITIZE}>,$<BOOL:${RUSHLIGHT_SANITIZE_THREADS}>>:SANITIZED>)
  foreach(isa IN LISTS RUSHLIGHT_ISAS)
    add_test(NAME ${name}.${isa} COMMAND ${name})
    set_tests_properties(${name}.${isa} PROPERTIES ENVIRONMENT "RUSHLIGHT_ISA=${isa}${${isa}_compiler};TSAN_OPTIONS=die_after_fork=0"
                                                   SKIP_REGULAR_EXPRESSION
                                                   "RUSHLIGHT_ISA is \"${isa}\", but this CPU runs only")
    if(name IN_LIST threaded)
      set_tests_properties(${name}.${isa} PROPERTIES LABELS threads)
    endif()
  endforeach()
endforeach()

# What `make test-threads` builds for ThreadSanitizer.
add_custom_target(thread_tests DEPENDS ${threaded})
