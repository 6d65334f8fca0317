set(system_libraries Threads::Threads m ${CMAKE_DL_LIBS})
list(TRANSFORM runtime_modules PREPEND PkgConfig:: OUTPUT_VARIABLE module_targets)
add_library(rushlight_dependencies INTERFACE)
target_link_libraries(rushlight_dependencies INTERFACE ${module_targets} ${system_libraries})

function(add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC rushlight_dependencies)
  target_compile_options(${name} PRIVATE -ffp-contract=off -fno-math-errno -fno-semantic-interposition)
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
  set(object_targets ${object_targets} ${name} PARENT_SCOPE)
endfunction()

file(GLOB common_sources CONFIGURE_DEPENDS */*.c te/*/*.c embedding/cuda/*.c embedding/sharding/*.c)

# These describe and plan work, and have no loops over data for -O3 to vectorise.
file(GLOB planning_sources CONFIGURE_DEPENDS formats/*.c graph/*.c ops/*.c te/*/*.c)
set_source_files_properties(${planning_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

# These only queue work for a GPU, so their size matters more than their speed.
file(GLOB launching_sources CONFIGURE_DEPENDS gpu/*.c ops/gpu_*.c embedding/cuda/*.c
     device/cuda*.c graph/draft_join_copies.c graph/lane.c graph/replay.c graph/staging.c graph/upload.c)
set_source_files_properties(${launching_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

# The headers that generated code is made of, as strings.
file(GLOB preludes CONFIGURE_DEPENDS te/prelude/* te/cuda/faults.h kernels/*.h kernels/typed/vector*.h gpu/*.h gpu/cuda/*.h
     embedding/*.h embedding/cuda/*.h embedding/cuda/kernels/*.h embedding/sharding/routing.h
     ../include/rushlight/tensor.h)
add_custom_command(
  OUTPUT preludes.c
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/preludes.c -P te/prelude/embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${preludes}
  VERBATIM)
add_objects(rushlight_common ${common_sources} ${CMAKE_CURRENT_BINARY_DIR}/preludes.c)

# kernels/typed is compiled once for each instruction set and number type.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(isas avx512 avx2 baseline)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(isas neon baseline)
else()
  set(isas baseline)
endif()
set(RUSHLIGHT_ISAS ${isas} PARENT_SCOPE)

include(${PROJECT_SOURCE_DIR}/cmake/isa_flags.cmake)
if(RUSHLIGHT_EMULATE_AVX512)
  set(avx512_flags -Wno-psabi)
  target_compile_definitions(rushlight_common PRIVATE RUSHLIGHT_EMULATE_AVX512)
endif()

file(GLOB float_sources CONFIGURE_DEPENDS kernels/typed/*.c)
set(integer_sources ${float_sources})
list(FILTER integer_sources EXCLUDE REGEX "/(attention|embedding_bag|normalize)\\.c$")

file(GLOB row_sources CONFIGURE_DEPENDS embedding/typed/*.c)

# These are vectorised by hand, so -O3's versions of each loop would only make them larger.
set(compact_sources ${float_sources})
list(FILTER compact_sources INCLUDE REGEX "/(pool|pool_backward|scan|search|sort)\\.c$")
set_source_files_properties(${compact_sources} embedding/typed/pool_rows.c embedding/typed/update_rows.c
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

foreach(isa IN LISTS isas)
  foreach(type f32 f64 i64)
    set(name rushlight_${isa}_${type})
    if(type STREQUAL i64)
      add_objects(${name} ${integer_sources})
    else()
      add_objects(${name} ${float_sources})
    endif()
    if(type STREQUAL f32)
      target_sources(${name} PRIVATE ${row_sources})
    endif()
    string(TOUPPER "TARGET_${isa};TYPE_${type}" switches)
    target_compile_definitions(${name} PRIVATE KERNEL_ISA=${isa} KERNEL_TYPE=${type} ${switches})
    # Integer tensors wrap round, as PyTorch's do.
    target_compile_options(${name} PRIVATE ${${isa}_flags} -fwrapv -fno-trapping-math)
  endforeach()
endforeach()

# The C tests link this one, to reach inside.
add_library(rushlight_internal STATIC ${objects})
target_link_libraries(rushlight_internal PUBLIC rushlight_dependencies)
target_include_directories(rushlight_internal PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
set_target_properties(rushlight_internal PROPERTIES EXCLUDE_FROM_ALL ON)

# Unloading the library would pull the code from under its worker threads.
add_library(rushlight SHARED ${objects})
target_link_options(rushlight PRIVATE LINKER:-z,nodelete)
set_target_properties(rushlight PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The static library is one object whose internal names are local, so they cannot clash with a program's.
add_custom_command(
  OUTPUT rushlight.o
  COMMAND ${CMAKE_LINKER} -r -o rushlight.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden rushlight.o
  DEPENDS ${objects} ${object_targets}
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(rushlight_static STATIC rushlight.o)
set_target_properties(rushlight_static PROPERTIES OUTPUT_NAME rushlight EXPORT_NAME static LINKER_LANGUAGE C)
# cmake/rushlight-config.cmake.in defines this target.
target_link_libraries(rushlight_static INTERFACE $<INSTALL_INTERFACE:PkgConfig::rushlight_dependencies>
                                                 ${system_libraries})

foreach(library rushlight rushlight_static)
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:rushlight_dependencies>)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                              ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
add_library(rushlight::rushlight ALIAS rushlight)
add_library(rushlight::static ALIAS rushlight_static)
