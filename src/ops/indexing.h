/* Reading through offsets, for the operators that are built on it. */
#ifndef RUSH_OPS_INDEXING_H
#define RUSH_OPS_INDEXING_H

#include "kernels/movement.h"
#include "ops/context.h"

typedef struct take_index {
    tensor cells;
    take_axis axis;
} take_index;

/* Checks `indices` against one dimension of `source`, and gives their cells along it. */
take_index emit_offsets(op_context *context, const tensor *indices, offsets_parameters axis);

/* Reads `source` into `out`. `walk` is the part of each element's place that needs no offsets: a view of
 * `source` with the sizes of `out`. The cells broadcast to those sizes; their offsets add up. */
void emit_take(op_context *context, const tensor *out, const tensor *source, const tensor *walk,
               const take_index *indices, int count);

/* Gives `t` the rank `rank`, with its own dimensions from `first` on and sizes of 1 round them. */
tensor view_placed_at(const tensor *t, int first, int rank);

RUSH_MUST_USE rush_status require_indices(const tensor *t, const char *name);

#endif
