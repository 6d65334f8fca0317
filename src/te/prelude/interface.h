/* What the library and a compiled unit know of each other; both compile this text. Kernel files keep units
 * across releases, so a field may only be added, at the end of te_call or with a new version. */
#ifndef RUSH_TE_PRELUDE_INTERFACE_H
#define RUSH_TE_PRELUDE_INTERFACE_H

#include <stdint.h>

/* A function that gives an int gives the bits of te_fault. */

/* Items begin to end - 1 of a parallel loop, with the running thread's own part of the workspace. */
typedef int te_range_function(const void *frame, int64_t begin, int64_t end, char *workspace);

typedef struct te_call {
    void *const *buffers;
    const void *scalars; /* each an int64_t or a double */
    char *workspace;     /* the part that the threads share */
    /* `cost` is about the number of elements that one item streams. */
    int (*parallel)(const struct te_call *call, int64_t items, double cost, te_range_function *function,
                    const void *frame);
} te_call;

typedef struct te_cpu_kernel {
    int (*run)(const te_call *call);
    /* Sets the bytes of workspace that are shared, and then those for each thread, both in whole cache lines.
     * They are meaningless if the result, a rough upper bound on every step of their arithmetic, is huge.
     * NULL if the kernel needs no workspace. */
    double (*measure)(const void *scalars, int64_t *bytes);
} te_cpu_kernel;

/* A built-in pointwise function. The unit names it, and the library sets the rest when it loads the unit. */
typedef struct te_import {
    const char *name;
    int32_t bits; /* 32 or 64, of a float */
    int32_t code;
    void (*apply)(const struct te_import *import, void *out, const void *a, const void *b, int64_t count);
} te_import;

/* A unit's one exported symbol is `te_unit`, of this type. */
typedef struct te_contents {
    int32_t version, kernel_count, import_count;
    const te_cpu_kernel *kernels;
    te_import *imports;
} te_contents;

#endif
