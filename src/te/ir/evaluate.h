/* The interpreter: the reference for the other back ends. */
#ifndef RUSH_TE_IR_EVALUATE_H
#define RUSH_TE_IR_EVALUATE_H

#include "te/ir/nest.h"

/* Runs every loop in order. It checks each access against its buffer's sizes, and refuses to read an element
 * of a temporary or an output before it is written. Many threads may evaluate one function at once. */
RUSH_MUST_USE rush_status te_evaluate(const te_function *function, void *const *buffers,
                                      const te_scalar *scalars);

/* A size, a stride or a bound, that uses only the function's scalars. Refuses one that overflows. */
RUSH_MUST_USE rush_status te_evaluate_size(const te_function *function, const te_expr *size,
                                           const te_scalar *scalars, int64_t *value);

#endif
