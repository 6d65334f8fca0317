/* The part of NVRTC's API that is used, so that building needs no CUDA headers. A test checks it against
 * nvrtc.h. */
#ifndef RUSH_TE_TOOLCHAIN_NVRTC_ABI_H
#define RUSH_TE_TOOLCHAIN_NVRTC_ABI_H

#include <stddef.h>

typedef struct _nvrtcProgram nvrtc_program; /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */

/* 0 is success. */
typedef unsigned nvrtc_result;

/* X(result, name without "nvrtc", parameters) */
#define NVRTC_FUNCTIONS(X)                                                                                   \
    X(const char *, GetErrorString, (nvrtc_result))                                                          \
    X(nvrtc_result, Version, (int *major, int *minor))                                                       \
    X(nvrtc_result, GetNumSupportedArchs, (int *count))                                                      \
    X(nvrtc_result, GetSupportedArchs, (int *capabilities))                                                  \
    X(nvrtc_result, CreateProgram,                                                                           \
      (nvrtc_program **, const char *source, const char *name, int header_count, const char *const *headers, \
       const char *const *header_names))                                                                     \
    X(nvrtc_result, DestroyProgram, (nvrtc_program **))                                                      \
    X(nvrtc_result, CompileProgram, (nvrtc_program *, int option_count, const char *const *options))         \
    X(nvrtc_result, GetPTXSize, (nvrtc_program *, size_t * size))                                            \
    X(nvrtc_result, GetPTX, (nvrtc_program *, char *ptx))                                                    \
    X(nvrtc_result, GetCUBINSize, (nvrtc_program *, size_t * size))                                          \
    X(nvrtc_result, GetCUBIN, (nvrtc_program *, char *cubin))                                                \
    X(nvrtc_result, GetProgramLogSize, (nvrtc_program *, size_t * size))                                     \
    X(nvrtc_result, GetProgramLog, (nvrtc_program *, char *log))

#endif
