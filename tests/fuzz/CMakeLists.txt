# Every test build compiles these, so that they stay in step with the library and clang-tidy sees them.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(fuzz_sources OBJECT ${sources})
target_include_directories(fuzz_sources PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_sources PRIVATE rushlight_dependencies)
if(NOT RUSHLIGHT_FUZZ)
  return()
endif()

# Only the portable kernels are linked: ASan sees all their loads, which is not so of gathers and masked
# loads. Their branches follow the data and not the file, so they do not guide the search.
set(objects $<TARGET_OBJECTS:rushlight_common>)
foreach(type f32 f64 i64)
  target_compile_options(rushlight_baseline_${type} PRIVATE -fno-sanitize=fuzzer-no-link)
  list(APPEND objects $<TARGET_OBJECTS:rushlight_baseline_${type}>)
endforeach()

# clang counts NULL + 0, the end of an empty list, as an overflow. The build with gcc checks for real ones.
target_compile_options(rushlight_common PRIVATE -fno-sanitize=pointer-overflow)

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
file(GLOB seed_scripts CONFIGURE_DEPENDS *.py)
add_custom_command(
  OUTPUT seeds.stamp
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${seeds}
  COMMAND ${RUSHLIGHT_VENV}/bin/python ${CMAKE_CURRENT_SOURCE_DIR}/make_seeds.py ${seeds}
  COMMAND ${CMAKE_COMMAND} -E touch seeds.stamp
  DEPENDS ${seed_scripts}
  VERBATIM)
add_custom_target(fuzzers DEPENDS seeds.stamp)

# Adds the program, its short test, and a target `fuzz_NAME_long` that searches for ten minutes and keeps
# what it learns in corpus/. An input that fails is saved beside the program; give it to that to see why.
function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "RUNS" "SOURCES;WRAPS;OPTIONS")
  set(program fuzz_${name})
  add_executable(${program} ${program}.c exact_memory.c ${fuzzer_SOURCES} ${objects})
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${program} PRIVATE rushlight_dependencies)
  target_compile_options(${program} PRIVATE -fno-sanitize=fuzzer-no-link)
  set(wraps mapping_open mapping_evict storage_map storage_allocate storage_allocate_on ${fuzzer_WRAPS})
  list(TRANSFORM wraps PREPEND LINKER:--wrap=)
  # The tables of kernels also name those of the other instruction sets.
  target_link_options(${program} PRIVATE -fsanitize=fuzzer ${wraps}
                      LINKER:--unresolved-symbols=ignore-in-object-files)
  add_dependencies(fuzzers ${program})

  set(options -timeout=60 -verbosity=0 -print_final_stats=1 ${fuzzer_OPTIONS})
  # libFuzzer adds to the first folder that it is given, so each test starts from an empty one.
  add_test(NAME ${program} COMMAND sh -c "rm -rf found/${name} && mkdir -p found/${name} && exec \"$@\"" sh
           $<TARGET_FILE:${program}> ${options} -seed=1 -runs=${fuzzer_RUNS} -reload=0
           found/${name} ${seeds}/${name})
  set_tests_properties(${program} PROPERTIES LABELS fuzz)
  add_custom_target(${program}_long
    COMMAND ${CMAKE_COMMAND} -E make_directory corpus/${name}
    COMMAND ${program} ${options} -verbosity=1 -max_total_time=600 corpus/${name} ${seeds}/${name}
    DEPENDS fuzzers
    USES_TERMINAL VERBATIM)
endfunction()

add_fuzzer(expression RUNS 50000 OPTIONS -dict=${CMAKE_CURRENT_SOURCE_DIR}/expression.dict)
add_fuzzer(npy RUNS 100000)
add_fuzzer(safetensors RUNS 100000)
# With so many edges to count, the entropic schedule would take a quarter of the time.
add_fuzzer(pt2 RUNS 4000 SOURCES pt2_mutator.c pt2_edits.c WRAPS emit invoke_node plan_run
           OPTIONS -max_len=100000 -entropic=0)
