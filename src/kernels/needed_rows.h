/* Which rows of a result anything will use, so that a matmul or attention can pass over the others. */
#ifndef RUSH_KERNELS_NEEDED_ROWS_H
#define RUSH_KERNELS_NEEDED_ROWS_H

#include "kernels/kernel.h"

/* A set of rows is int64 `ranks`: for each row, and for the end, the number of needed rows before it. A
 * kernel that is given them as this input may store zeros in the other rows. */
enum { NEEDED_ROWS = MAX_KERNEL_INPUTS - 1 };

static inline bool is_row_needed(const int64_t *ranks, int64_t row) {
    return !ranks || ranks[row + 1] > ranks[row];
}

/* The first of `rows` rows, or their end, with `rank` needed ones before it. */
int64_t first_row_of_rank(const int64_t *ranks, int64_t rows, int64_t rank);

enum { STEP_IN_ROWS, STEP_IN_ELEMENTS, ROW_NEST_OPERANDS };

/* Each iteration names a row and an element of the mask. The row is needed if there is no mask, or if the
 * mask's integer there is not 0 (if inverted, is 0). The inputs are the mask, and ranks of more rows to
 * include; either may be absent. The workspace has a byte for each row. */
typedef struct marking_parameters {
    loop_nest nest;
    int64_t rows, first_row;
    int64_t mask_size; /* of an element */
    bool is_inverted;
} marking_parameters;

extern const kernel marking_kernel;

#endif
