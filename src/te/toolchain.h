/* Turning source into machine code, through the kernel cache. */
#ifndef RUSH_TE_TOOLCHAIN_H
#define RUSH_TE_TOOLCHAIN_H

#include "base/error.h"
#include "base/isa.h"

#include <stdbool.h>
#include <stddef.h>

/* The caller frees `data`. */
typedef struct te_image {
    void *data;
    size_t size;
    bool was_cached;
} te_image;

/* A shared object for any CPU that has `target`. The compiler is RUSHLIGHT_CC, or else cc; if there is none
 * the status is RUSH_NOT_FOUND. A cached image starts no process. */
RUSH_MUST_USE rush_status te_compile_c(const char *source, isa target, te_image *image);

/* A module for GPUs of a compute capability, such as 80. Needs NVRTC, but no GPU and no driver. */
RUSH_MUST_USE rush_status te_compile_cuda(const char *source, int capability, te_image *image);

#endif
