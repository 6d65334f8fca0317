# Sets avx2_flags and avx512_flags from the header that generated code takes them from.
function(read_isa_flags macro result)
  set(header ${PROJECT_SOURCE_DIR}/src/base/isa_flags.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(STRINGS ${header} line REGEX "define ${macro} ")
  string(REGEX MATCHALL "-m[^\"]+" flags "${line}")
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

read_isa_flags(AVX2_FLAGS avx2_flags)
read_isa_flags(AVX512_ADDED_FLAGS avx512_flags)
list(PREPEND avx512_flags ${avx2_flags})
