/* Cache blocking for the matmul. A block of A stays in L2 while B's panels pass over it. Deep blocks measure
 * faster than tall ones: they revisit C less, and their long rows spread evenly over the cache's sets. */
#include "kernels/matmul.h"

#include <unistd.h>

enum {
    USUAL_L2_BYTES = 512 << 10,
    SMALL_B_BLOCK_ROWS = 96,
    MAX_BLOCK_COLUMNS = 512,
    FINE_BLOCK_COLUMNS = 64,
    TASKS_PER_THREAD = 4,
    MULTIPLY_ADDS_PER_COST = 4,
};

/* sysconf is slow where it asks the CPU, and gives 0 where it does not know. */
static int64_t l2_bytes(void) {
    static _Atomic int64_t known;
    if (known == 0) known = clamp64(sysconf(_SC_LEVEL2_CACHE_SIZE), USUAL_L2_BYTES, 4L * USUAL_L2_BYTES);
    return known;
}

/* The size of each of the fewest equal parts that are at most `limit` and a multiple of `unit`. */
static int64_t even_part(int64_t total, int64_t limit, int64_t unit) {
    int64_t units = ceil_div(total, unit);
    return ceil_div(units, ceil_div(units, max64(limit / unit, 1))) * unit;
}

/* Cuts further, until every thread has the same number of blocks and enough of them to even out delays.
 * Cutting the columns reads A again, and cutting the rows B, so the longer side goes first. */
static void share_among_threads(matmul_parameters *p, const kernel_set *kernels, int threads) {
    int64_t row_tiles = ceil_div(p->rows.count, kernels->tile_rows);
    int64_t panels = ceil_div(p->n, (int64_t)kernels->panel_columns * (p->rows.count == 1 ? ROW_PANELS : 1));
    for (;;) {
        int64_t blocks = p->batches.count * p->row_blocks * p->column_blocks;
        if (blocks >= (int64_t)threads * TASKS_PER_THREAD &&
            (blocks % threads == 0 || blocks > 12L * threads))
            return;
        bool wide = p->n * p->row_blocks * 2 >= p->rows.count * p->column_blocks;
        if (p->column_blocks < panels && (wide || p->row_blocks == row_tiles))
            p->column_blocks++;
        else if (p->row_blocks < row_tiles && p->rows.count / p->row_blocks > 4L * kernels->tile_rows)
            p->row_blocks++;
        else
            return;
    }
}

void plan_matmul_blocks(matmul_parameters *p, rush_dtype dtype, int threads) {
    const kernel_set *kernels = kernels_for(dtype);
    int64_t m = p->rows.count;
    int64_t depth = max64(p->taps.count * p->tap_depth, 1);
    int64_t line = CACHE_LINE / dtype_size(dtype);
    int64_t l2 = l2_bytes() / dtype_size(dtype);
    if (m == 0 || p->n == 0) return;

    /* When all of B fits in a third of L2, it is B that stays while A's rows pass over it. */
    p->rows_outermost = p->b_is_packed && m > MAX_BLOCK_ROWS && p->n <= l2 / 3 / depth;
    /* A panel and the one being prefetched take a quarter of L2, and A half. */
    int64_t depth_limit = l2 / 8 / kernels->panel_columns;
    /* One tile of rows uses each panel once, so it reads B straight through. */
    if (p->rows_outermost || m <= kernels->tile_rows) depth_limit = depth + line;
    p->block_depth = even_part(depth, p->b_is_packed ? depth_limit : MAX_UNPACKED_DEPTH, line);
    int64_t row_limit =
        p->rows_outermost ? SMALL_B_BLOCK_ROWS : min64(l2 * 5 / 9 / p->block_depth, MAX_BLOCK_ROWS);
    p->row_blocks = ceil_div(m, even_part(m, row_limit, kernels->tile_rows));
    p->column_blocks = ceil_div(p->n, even_part(p->n, MAX_BLOCK_COLUMNS, kernels->panel_columns));
    if (threads > 1) share_among_threads(p, kernels, threads);
    /* A thread's next block has the same A, so narrow ones cost nothing, and the threads finish together. */
    if (threads > 1 && p->b_is_packed && !p->rows_outermost && p->block_depth >= depth && m > 1)
        p->column_blocks = max64(p->column_blocks, p->n / max64(FINE_BLOCK_COLUMNS, kernels->panel_columns));

    /* With few rows, the time goes in reading B. */
    double work = (double)max64(ceil_div(m, p->row_blocks), 4) * (double)ceil_div(p->n, p->column_blocks) *
                  (double)depth;
    p->blocks = split_into_tasks(p->batches.count * p->row_blocks * p->column_blocks,
                                 (int64_t)__builtin_fmin(work / MULTIPLY_ADDS_PER_COST, 1e9));
}
