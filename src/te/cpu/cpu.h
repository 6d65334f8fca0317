/* The CPU back end: printing C, and calling what the compiler made of it. */
#ifndef RUSH_TE_CPU_H
#define RUSH_TE_CPU_H

#include "base/isa.h"
#include "te/ir/nest.h"

/* Rises whenever compiled code from an earlier release could no longer be called as it was. */
#define TE_CPU_ABI_VERSION 1

/* One translation unit that includes nothing, to be freed. The text depends only on the functions' structure:
 * not on names, addresses, or ids. */
RUSH_MUST_USE rush_status te_print_c(const te_function *functions, size_t count, isa target, char **source);

/* As te_print_c without the prelude, for people to read. */
RUSH_MUST_USE rush_status te_print_c_function(const te_function *function, isa target, char **source);

/* A loaded unit, and one of its functions. Both are immutable. */
typedef struct te_cpu_library te_cpu_library;
typedef struct te_cpu_kernel te_cpu_kernel;

/* Loads a shared object from memory, which may be freed afterwards. */
RUSH_MUST_USE rush_status te_cpu_load(const void *image, size_t size, te_cpu_library **library);
void te_cpu_unload(te_cpu_library *library);

/* By its place in te_print_c's list; NULL past the last. */
const te_cpu_kernel *te_cpu_kernel_at(const te_cpu_library *library, size_t index);

/* For the temporaries that are not on the stack. Refuses a size that overflows. */
RUSH_MUST_USE rush_status te_cpu_workspace_bytes(const te_cpu_kernel *compiled, const te_scalar *scalars,
                                                 int threads, int64_t *bytes);

/* The workspace is aligned to a cache line. The result has the same bits for any number of threads. */
RUSH_MUST_USE rush_status te_cpu_run(const te_cpu_kernel *compiled, void *const *buffers,
                                     const te_scalar *scalars, void *workspace, int threads);

#endif
