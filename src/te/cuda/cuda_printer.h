/* Printing CUDA C. */
#ifndef RUSH_TE_CUDA_CUDA_PRINTER_H
#define RUSH_TE_CUDA_CUDA_PRINTER_H

#include "te/cuda/cuda_mapping.h"
#include "te/print/printer.h"

/* Global memory for a temporary that is too large, or of unknown size. Each block has its own copies. */
typedef struct te_scratch {
    rush_dtype dtype;
    const te_expr *span; /* of one copy */
    int64_t copies_in_block;
    const char *name;
} te_scratch;

/* Its parameters are a pointer for each buffer and for each scratch, a long long or a double for each scalar,
 * and, if it can fault, a pointer to an int in which it sets the bits of te_fault. */
typedef struct te_cuda_kernel {
    address_mapping mapping;
    const char *name;
    te_scratch *scratch;
    size_t scratch_count, scalar_count;
    bool can_fault;
} te_cuda_kernel;

/* What the driver takes, at 8 bytes each. */
enum { GPU_MAX_PARAMETERS = 512 };

/* The text that comes before any kernel. */
void te_print_cuda_prelude(te_context *c, te_text *out);

/* Prints a kernel that runs `root`. The result is in the context's memory, and failures stick to it. */
te_cuda_kernel te_print_cuda_kernel(te_context *c, te_text *out, size_t number, const te_stmt *root,
                                    const te_expr *const *scalars, size_t scalar_count);

#endif
