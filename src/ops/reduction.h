/* Reducing any set of dimensions, for the operators that are built on it. */
#ifndef RUSH_OPS_REDUCTION_H
#define RUSH_OPS_REDUCTION_H

#include "kernels/reduction.h"
#include "ops/context.h"

typedef struct reduce_step {
    reduction kind;
    unsigned dims;        /* a bit for each */
    bool mean;            /* divide by the number of elements */
    const tensor *center; /* for REDUCE_SQUARES, or NULL; it has the result's sizes */
} reduce_step;

/* The result keeps the reduced dimensions at size 1, and has the dtype that `x` is computed in. */
tensor emit_reduce(op_context *context, const tensor *x, reduce_step step);

#endif
