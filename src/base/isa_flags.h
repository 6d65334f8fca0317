/* The compiler flags of the instruction sets that need any: for generated code, and, read by
 * cmake/isa_flags.cmake, for the built-in kernels. Each list stays on one line. */
#ifndef RUSH_BASE_ISA_FLAGS_H
#define RUSH_BASE_ISA_FLAGS_H

#define AVX2_FLAGS "-mavx2", "-mfma", "-mf16c", "-mtune=skylake"
#define AVX512_ADDED_FLAGS "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"

#endif
