/* The register tile under matmul, convolution and attention. */
#ifndef RUSH_KERNELS_TYPED_TILE_H
#define RUSH_KERNELS_TYPED_TILE_H

#include "kernels/matmul.h"
#include "kernels/typed/typed.h"

/* A stretch of the depth that is evenly spaced in A. */
typedef struct depth_run {
    int64_t offset, length;
} depth_run;

/* C = start + A B + residual on one register tile, of whole vectors. B has PANEL_COLUMNS numbers for each
 * step of the depth. */
typedef struct tile {
    const number *a;
    const int64_t *row_offsets;
    const depth_run *runs;
    int64_t run_count, a_step;
    const number *b;
    const number *start; /* or NULL for zeros */
    int64_t start_step;
    const number *residual; /* or NULL; its rows are as far apart as C's */
    number *c;
    int64_t c_step;
    bool relu;
    bool is_c_far;        /* from the core, and so worth prefetching */
    const char *prefetch; /* memory that will be wanted soon, advanced at each step of the depth */
    int64_t prefetch_step;
} tile;

typedef void tile_function(const tile *t);

/* By rows - 1, then by vectors - 1. */
extern tile_function *const VARIANT(tiles)[TILE_ROWS][TILE_VECTORS];

/* One row of A by ROW_PANELS panels, or by one fewer. Each panel's sums count as a row of C. A tile of one
 * row has too few sums to keep the multipliers busy, and gives the same bits. */
void VARIANT(multiply_row)(const tile *t, int64_t panel_step, int64_t panels);

/* The last two tiles share their rows evenly, since a very short tile cannot keep the multipliers busy. */
static inline int64_t rows_in_tile(int64_t left) {
    return left >= 2L * TILE_ROWS ? TILE_ROWS : left > TILE_ROWS ? (left + 1) / 2 : left;
}

#endif
