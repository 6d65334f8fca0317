/* The loops round the register tile, and the packing of B. */
#include "kernels/needed_rows.h"
#include "kernels/typed/tile.h"

enum { MAX_RUNS = 64 };

/* The rows of one tile, which are consecutive in C. */
typedef struct strip {
    int64_t c_offset;
    int first, rows; /* among the block's */
} strip;

/* One block of C, and the part of the depth that is being added to it. */
typedef struct block_work {
    const matmul_parameters *p;
    const number *a, *b, *bias, *residual; /* for this batch, as is c */
    number *c;
    int64_t rows, strip_count, first_column, end_column;
    int64_t row_offsets[MAX_BLOCK_ROWS];
    strip strips[MAX_BLOCK_ROWS];
    int64_t depth_begin, depth_end, run_count;
    depth_run runs[MAX_RUNS];
} block_work;

static int64_t full_depth(const matmul_parameters *p) {
    return p->taps.count * p->tap_depth;
}

static void pack_panel(number *to, const number *from, steps layout, int64_t depth, int64_t columns) {
    if (columns < PANEL_COLUMNS) memset(to, 0, (size_t)(depth * PANEL_COLUMNS) * sizeof(number));
    if (layout.column != 1 || columns < PANEL_COLUMNS) {
        copy_block(sizeof(number), to, (steps){PANEL_COLUMNS, 1}, from, layout, depth, columns);
        return;
    }
    for (int64_t k = 0; k < depth; k++)
        memcpy(to + k * PANEL_COLUMNS, from + k * layout.row, PANEL_COLUMNS * sizeof(number));
}

/* Moves on to the next part of the depth, and lists where it lies in a row of A. */
static void next_depth_block(block_work *w) {
    const matmul_parameters *p = w->p;
    w->depth_begin = w->depth_end;
    int64_t limit = min64(w->depth_begin + p->block_depth, full_depth(p));
    for (w->run_count = 0; w->depth_end < limit && w->run_count < MAX_RUNS; w->run_count++) {
        int64_t tap = p->taps.count == 1 ? 0 : w->depth_end / p->tap_depth;
        int64_t within = w->depth_end - tap * p->tap_depth;
        int64_t offset[MAX_NEST_OPERANDS] = {within * p->a_step};
        nest_locate(&p->taps, 0, tap, offset);
        w->runs[w->run_count] = (depth_run){offset[0], min64(p->tap_depth - within, limit - w->depth_end)};
        w->depth_end += w->runs[w->run_count].length;
    }
}

static void copy_rows(number *to, int64_t to_step, const number *from, int64_t from_step, int64_t rows,
                      int64_t columns) {
    for (int64_t r = 0; r < rows; r++) {
        for (int64_t j = 0; j < columns; j += LANES)
            v_store(to + r * to_step + j, v_load_upto(from + r * from_step + j, columns - j));
    }
}

/* A tile that ends inside a vector works on padded copies. */
static void multiply_ragged_tile(const tile *original, int64_t rows, int64_t columns) {
    number sums[TILE_ROWS * PANEL_COLUMNS];
    number residual[TILE_ROWS * PANEL_COLUMNS];
    tile t = *original;
    t.c = sums;
    t.c_step = t.start_step = PANEL_COLUMNS;
    if (original->start) {
        bool is_bias = original->start_step == 0;
        copy_rows(sums, PANEL_COLUMNS, original->start, original->start_step, is_bias ? 1 : rows, columns);
        t.start = sums;
        t.start_step = is_bias ? 0 : PANEL_COLUMNS;
    }
    if (original->residual) {
        copy_rows(residual, PANEL_COLUMNS, original->residual, original->c_step, rows, columns);
        t.residual = residual;
    }
    VARIANT(tiles)[rows - 1][columns / LANES](&t);
    /* Masked stores are slow on AMD, so the last vector overlaps the one before it where there is one. */
    for (int64_t j = 0; j < columns; j += columns < LANES ? 1 : LANES) {
        for (int64_t r = 0; r < rows; r++) {
            int64_t at = columns < LANES ? j : min64(columns - LANES, j);
            if (columns <
                LANES) /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only `start` may be */
                original->c[r * original->c_step + at] = sums[r * PANEL_COLUMNS + at];
            else
                v_store(original->c + r * original->c_step + at, v_load(sums + r * PANEL_COLUMNS + at));
        }
    }
}

ALWAYS_INLINE void aim(const block_work *w, tile *t, const strip *s, int64_t column) {
    int64_t at = s->c_offset + column;
    bool last = w->depth_end == full_depth(w->p);
    t->row_offsets = w->row_offsets + s->first;
    t->c = w->c + at;
    t->start = w->depth_begin > 0 ? t->c : w->bias ? w->bias + column : NULL;
    t->residual = last && w->residual ? w->residual + at : NULL;
}

/* `t` already names A's depth, B's panel and what to prefetch. */
ALWAYS_INLINE void multiply_at(const block_work *w, tile *t, const strip *s, int64_t column) {
    int64_t columns = min64(PANEL_COLUMNS, w->end_column - column);
    aim(w, t, s, column);
    if (columns % LANES == 0)
        VARIANT(tiles)[s->rows - 1][columns / LANES - 1](t);
    else
        multiply_ragged_tile(t, s->rows, columns);
}

static const number *packed_panel(const block_work *w, int64_t column, int64_t depth) {
    return w->b + column * full_depth(w->p) + depth * PANEL_COLUMNS;
}

/* The panel after this one: across the block, then down the depth, then in the block to the right. */
static const number *following_panel(const block_work *w, int64_t column) {
    if (column + PANEL_COLUMNS < w->end_column)
        return packed_panel(w, column + PANEL_COLUMNS, w->depth_begin);
    if (w->depth_end < full_depth(w->p)) return packed_panel(w, w->first_column, w->depth_end);
    return packed_panel(w, column + PANEL_COLUMNS < w->p->n ? column + PANEL_COLUMNS : 0, 0);
}

ALWAYS_INLINE void multiply_panel(const block_work *w, tile *t, int64_t column) {
    for (const strip *s = w->strips; s < w->strips + w->strip_count; s++) {
        multiply_at(w, t, s, column);
        t->prefetch += (w->depth_end - w->depth_begin) * t->prefetch_step;
    }
}

/* Gives the first column that it leaves to the tiles. */
static int64_t multiply_lone_row(const block_work *w, tile t) {
    t.start_step = t.c_step = PANEL_COLUMNS;
    for (int64_t column = w->first_column, panels = 0;; column += panels * PANEL_COLUMNS) {
        panels = min64((w->end_column - column) / PANEL_COLUMNS, ROW_PANELS);
        if (panels < ROW_PANELS - 1) return column;
        t.b = packed_panel(w, column, w->depth_begin);
        aim(w, &t, w->strips, column);
        VARIANT(multiply_row)(&t, PANEL_COLUMNS * full_depth(w->p), panels);
    }
}

/* B comes from memory, so the tiles that use one panel prefetch the next between them. */
static void multiply_by_packed_panels(const block_work *w, tile *t) {
    t->prefetch_step = ceil_div(PANEL_COLUMNS * (int64_t)sizeof(number), w->strip_count);
    int64_t first = w->rows == 1 ? multiply_lone_row(w, *t) : w->first_column;
    for (int64_t column = first; column < w->end_column; column += PANEL_COLUMNS) {
        t->b = packed_panel(w, column, w->depth_begin);
        t->prefetch = (const char *)following_panel(w, column);
        multiply_panel(w, t, column);
    }
}

/* Packs each panel as it goes. In a batch of small matrices, the tiles prefetch the next one's B. */
static void multiply_by_loose_panels(const block_work *w, tile t) {
    const matmul_parameters *p = w->p;
    alignas(CACHE_LINE) number panel[MAX_UNPACKED_DEPTH * PANEL_COLUMNS];
    int64_t depth = w->depth_end - w->depth_begin;
    int64_t next = p->batches.strides[0][BATCH_B];
    int64_t turns = w->strip_count * ceil_div(p->n, PANEL_COLUMNS) * max64(full_depth(p), 1);
    int64_t share = ceil_div(max64(next, 0) * (int64_t)sizeof(number), turns);
    bool is_whole = p->row_blocks * p->column_blocks == 1 && depth == full_depth(p) && share <= CACHE_LINE;
    t.b = panel;
    t.prefetch = (const char *)(is_whole ? w->b + next : panel);
    t.prefetch_step = is_whole ? share : 0;
    for (int64_t column = w->first_column; column < w->end_column; column += PANEL_COLUMNS) {
        pack_panel(panel, w->b + w->depth_begin * p->b_steps.row + column * p->b_steps.column, p->b_steps,
                   depth, min64(PANEL_COLUMNS, w->end_column - column));
        multiply_panel(w, &t, column);
    }
}

/* B is in cache, so A and C are streamed in order. Where A is a plain matrix, tiles prefetch its later rows.
 */
static void multiply_by_rows(const block_work *w, tile *t) {
    const matmul_parameters *p = w->p;
    bool is_plain = p->taps.count == 1 && p->a_step == 1 && p->rows.strides[0][0] == p->tap_depth;
    int64_t panels = ceil_div(w->end_column - w->first_column, PANEL_COLUMNS);
    t->prefetch_step = is_plain ? ceil_div(TILE_ROWS * (int64_t)sizeof(number), panels) : 0;
    for (const strip *s = w->strips; s < w->strips + w->strip_count; s++) {
        t->prefetch =
            (const char *)(is_plain ? w->a + w->row_offsets[s->first] + p->tap_depth * 2 * TILE_ROWS : w->b);
        for (int64_t column = w->first_column; column < w->end_column; column += PANEL_COLUMNS) {
            t->b = packed_panel(w, column, w->depth_begin);
            multiply_at(w, t, s, column);
            t->prefetch += p->tap_depth * t->prefetch_step;
        }
    }
}

/* Where part `index` of `parts` begins, when `total` is dealt out in whole units. */
static int64_t part_begin(int64_t total, int64_t unit, int64_t parts, int64_t index) {
    int64_t units = ceil_div(total, unit);
    return min64((units / parts * index + min64(index, units % parts)) * unit, total);
}

static void add_rows(block_work *w, int64_t begin, int64_t end) {
    nest_list_offsets(&w->p->rows, begin, end - begin, w->row_offsets + w->rows);
    for (int64_t row = begin, rows = 0; row < end; row += rows, w->rows += rows) {
        rows = rows_in_tile(end - row);
        w->strips[w->strip_count++] = (strip){row * w->p->c_row_step, (int)w->rows, (int)rows};
    }
}

/* The blocks share the needed rows evenly, and each clears the others that lie among its own. */
static void add_needed_rows(block_work *w, const int64_t *ranks, int64_t row_block) {
    const matmul_parameters *p = w->p;
    int64_t m = p->rows.count;
    int64_t row = first_row_of_rank(ranks, m, part_begin(ranks[m], TILE_ROWS, p->row_blocks, row_block));
    int64_t end = first_row_of_rank(ranks, m, part_begin(ranks[m], TILE_ROWS, p->row_blocks, row_block + 1));
    if (row_block + 1 == p->row_blocks) end = m;
    while (row < end) {
        for (; row < end && !is_row_needed(ranks, row); row++)
            memset(w->c + row * p->c_row_step + w->first_column, 0,
                   (size_t)(w->end_column - w->first_column) * sizeof(number));
        int64_t begin = row;
        while (row < end && is_row_needed(ranks, row))
            row++;
        add_rows(w, begin, row);
    }
}

static void locate_block(block_work *w, const kernel_io *io, int64_t index) {
    const matmul_parameters *p = w->p;
    int64_t column_block = index % p->column_blocks;
    int64_t row_block = index / p->column_blocks % p->row_blocks;
    int64_t batch[MAX_NEST_OPERANDS] = {0};
    nest_locate(&p->batches, 0, index / p->column_blocks / p->row_blocks, batch);
    w->first_column = part_begin(p->n, PANEL_COLUMNS, p->column_blocks, column_block);
    w->end_column = part_begin(p->n, PANEL_COLUMNS, p->column_blocks, column_block + 1);
    w->a = (const number *)io->inputs[MATMUL_A] + batch[BATCH_A];
    w->b = (const number *)io->inputs[MATMUL_B] + batch[BATCH_B];
    w->bias = io->inputs[MATMUL_BIAS] ? (const number *)io->inputs[MATMUL_BIAS] + batch[BATCH_BIAS] : NULL;
    w->residual =
        io->inputs[MATMUL_RESIDUAL] ? (const number *)io->inputs[MATMUL_RESIDUAL] + batch[BATCH_C] : NULL;
    w->c = (number *)io->outputs[0] + batch[BATCH_C];
    w->rows = w->strip_count = w->depth_end = 0;
    if (io->inputs[NEEDED_ROWS])
        add_needed_rows(w, io->inputs[NEEDED_ROWS], row_block);
    else
        add_rows(w, part_begin(p->rows.count, TILE_ROWS, p->row_blocks, row_block),
                 part_begin(p->rows.count, TILE_ROWS, p->row_blocks, row_block + 1));
}

/* These need more registers than a tile leaves, so they run while the block is in cache, on as many rows at
 * once as are adjacent. */
static void activate_block(const block_work *w) {
    const matmul_parameters *p = w->p;
    int64_t columns = w->end_column - w->first_column;
    int64_t begin = w->strips[0].c_offset;
    int64_t end = begin;
    for (const strip *s = w->strips; s < w->strips + w->strip_count; s++) {
        for (int64_t r = 0, at = s->c_offset; r < s->rows; r++, at += p->c_row_step) {
            if (at != end) {
                VARIANT(activate)(p->activation, w->c + w->first_column + begin, end - begin);
                begin = at;
            }
            end = at + columns;
        }
    }
    VARIANT(activate)(p->activation, w->c + w->first_column + begin, end - begin);
}

static void multiply_block(block_work *w) {
    const matmul_parameters *p = w->p;
    tile t = {.a = w->a, .runs = w->runs, .a_step = p->a_step, .c_step = p->c_row_step, .is_c_far = true};
    do {
        next_depth_block(w);
        t.run_count = w->run_count;
        t.start_step = w->depth_begin > 0 ? p->c_row_step : 0;
        t.relu = p->activation == FN_relu && w->depth_end == full_depth(p);
        if (p->rows_outermost)
            multiply_by_rows(w, &t);
        else if (p->b_is_packed)
            multiply_by_packed_panels(w, &t);
        else
            multiply_by_loose_panels(w, t);
    } while (w->depth_end < full_depth(p));
    if (p->activation != FN_convert && p->activation != FN_relu) activate_block(w);
}

static void matmul_task(const void *context, int64_t task, int thread) {
    (void)thread;
    const kernel_job *job = context;
    block_work w;
    w.p = job->parameters;
    for (int64_t index = task_begin(&w.p->blocks, task); index < task_end(&w.p->blocks, task); index++) {
        locate_block(&w, job->io, index);
        if (w.rows > 0) multiply_block(&w);
    }
}

rush_status VARIANT(matmul)(const void *parameters, const kernel_io *io) {
    const matmul_parameters *p = parameters;
    parallel_for(io->threads, p->blocks.tasks, matmul_task, &(kernel_job){p, io});
    return RUSH_OK;
}

static void pack_task(const void *context, int64_t task, int thread) {
    (void)thread;
    const kernel_job *job = context;
    const pack_parameters *p = job->parameters;
    int64_t panels = ceil_div(p->n, PANEL_COLUMNS);
    int64_t column = task % panels * PANEL_COLUMNS;
    const number *from = (const number *)job->io->inputs[0] + task / panels * p->batch_step;
    number *to = (number *)job->io->outputs[0] + task * p->depth.count * PANEL_COLUMNS;
    for (int64_t k = 0; k < p->depth.count; k += p->depth.sizes[0]) {
        int64_t offset[MAX_NEST_OPERANDS] = {column * p->column_step};
        nest_locate(&p->depth, 0, k, offset);
        pack_panel(to + k * PANEL_COLUMNS, from + offset[0], (steps){p->depth.strides[0][0], p->column_step},
                   p->depth.sizes[0], min64(PANEL_COLUMNS, p->n - column));
    }
}

rush_status VARIANT(pack)(const void *parameters, const kernel_io *io) {
    const pack_parameters *p = parameters;
    parallel_for(io->threads, p->batches * ceil_div(p->n, PANEL_COLUMNS), pack_task, &(kernel_job){p, io});
    return RUSH_OK;
}
