/* What the files behind <rushlight/te.h> share. */
#ifndef RUSH_TE_API_H
#define RUSH_TE_API_H

#include "te/cpu/cpu.h"
#include "te/cuda/cuda.h"

#include <rushlight/te.h>

/* For a context from rush_te_context_create. rush_te_context_destroy gives the reference up. */
te_context *te_context_retain(te_context *c);

/* These fail the context if the handle is NULL or another context's, and are false once it has failed. */
bool te_accepts_expr(te_context *c, const te_expr *e);
bool te_accepts_buffer(te_context *c, const te_buffer *b);
bool te_accepts_dtype(te_context *c, rush_dtype dtype);

#define TE_REFUSE(c, ...) (te_fail(c, RUSH_INVALID_ARGUMENT, __VA_ARGS__), NULL)

/* What a public builder gives. */
static inline const te_expr *te_built(const te_context *c, const te_expr *e) {
    return c->status == RUSH_OK ? e : NULL;
}

/* A user's expression, which may be a number, as an operand of this dtype. */
const te_expr *te_converted(te_context *c, const te_expr *e, rush_dtype dtype);

/* As int64. `role` names it in the refusal of one that is no integer. */
const te_expr *te_as_index(te_context *c, const te_expr *e, const char *role, const char *tensor_name);

typedef enum te_backend { TE_ON_EVALUATOR, TE_ON_CPU, TE_ON_CUDA } te_backend;

RUSH_MUST_USE rush_status te_backend_named(const char *name, te_backend *backend);

/* A size variable is (the input's size - offset) / step. Those use only scalars that are known before it. */
typedef struct te_inference {
    size_t input;
    int dimension;
    const te_expr *offset, *step;
} te_inference;

/* It holds a reference to the function's context, and reads only what never changes there. The function's
 * scalars are the parameters that are variables, and then one for each inference. */
struct rush_te_kernel {
    te_function function;
    rush_te_parameter *parameters;
    size_t parameter_count;
    te_inference *inferences;
    size_t inference_count;
    const te_buffer *const *tensors; /* whose extents a call checks */
    size_t tensor_count;

    te_backend backend;
    char *source;
    te_cpu_library *library;
    te_cuda_program *program;
};

#endif
