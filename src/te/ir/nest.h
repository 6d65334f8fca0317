/* The loops that compute some tensors, and the function that a back end makes of them. */
#ifndef RUSH_TE_IR_NEST_H
#define RUSH_TE_IR_NEST_H

#include "te/ir/ir.h"

#define TE_MAX_TENSORS 2048

typedef struct rush_te_nest {
    te_context *context;
    te_body body;
    const te_buffer **outputs;
    size_t output_count;
    const te_buffer **tensors; /* all that it computed when it was made, producers first */
    size_t tensor_count;
} te_nest;

/* One nest of loops for each output and each tensor that they need, producers first, in the order of their
 * axes. A reduction stores its identity, and then loops over its own axes. Tensors that are not outputs are
 * declared at the top, each just before its loops. */
RUSH_MUST_USE rush_status te_nest_create(te_context *c, const te_buffer *const *outputs, size_t count,
                                         te_nest **created);

/* The list that holds `s`, and its position there; NULL if it is not in the nest. */
te_body *te_locate(te_nest *nest, const te_stmt *s, size_t *position);

/* The loops round the first store that computes `origin`, outermost first, in the context's memory. For a
 * reduction that is the store that combines. */
RUSH_MUST_USE rush_status te_loops_for(te_nest *nest, const te_buffer *origin, te_body *loops);

/* The outermost loops inside `loop`, or of the nest for NULL, in order and in the context's memory. */
RUSH_MUST_USE rush_status te_loops_in(te_nest *nest, const te_stmt *loop, te_body *loops);

/* For people. The text is in the context's memory; NULL on failure. */
const char *te_nest_text(const te_nest *nest);
const char *te_body_text(te_context *c, te_body body);
const char *te_expr_text(te_context *c, const te_expr *e);

/* Simplifies every expression, and removes the loops and ifs that are empty, certain, or run once. */
RUSH_MUST_USE rush_status te_simplify(te_nest *nest);

/* A nest with its arguments in order. A caller passes a pointer for each buffer, inputs first, and a
 * te_scalar for each scalar. An output shares no memory with another argument, but for one case: the only
 * output may be exactly an input that is read only at the element being written. So a back end reads an
 * element's operands before it writes, and writes no element twice unless the pointers differ. */
typedef struct te_function {
    te_context *context;
    te_body body;
    const te_buffer *const *buffers;
    const te_expr *const *scalars;
    size_t input_count, buffer_count, scalar_count;
} te_function;

/* Takes a simplified copy of the nest. Refuses if it uses a placeholder or variable that is not listed. */
RUSH_MUST_USE rush_status te_function_create(const te_nest *nest, const te_buffer *const *inputs,
                                             size_t input_count, const te_expr *const *scalars,
                                             size_t scalar_count, te_function *created);

#endif
