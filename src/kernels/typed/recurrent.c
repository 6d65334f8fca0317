/* A task computes every gate of a panel of hidden units, and then their new state, so a step has one barrier.
 * The previous state is read from the output. */
#include "kernels/recurrent.h"

#include "kernels/typed/tile.h"

#ifdef TYPE_I64
const kernel VARIANT(recurrent) = {0};
#else

enum {
    BLOCK_ROWS = 6 * TILE_ROWS,
    MAX_ROWS_ONE_BY_ONE = 3, /* a tile of so few rows has too few sums to keep the multipliers busy */
    LEAST_TASK_PRODUCTS = 1 << 16,
};

_Static_assert(MAX_GATES == ROW_PANELS,
               "multiply_row takes the four gates of an LSTM, or the three of a GRU");

typedef number gate_sums[MAX_GATES][BLOCK_ROWS][PANEL_COLUMNS];

/* One product of a step, by the recurrent weights or by the projection, and what becomes of it. */
typedef struct step_work {
    const recurrent_parameters *p;
    const number *a, *weights;
    int64_t a_step, depth, n;
    int gates; /* 0 for the projection */
    const number *inputs, *bias;
    number *cells, *out;
    int64_t out_step, tasks;
    bool backwards;
} step_work;

static void multiply_gates(const step_work *w, gate_sums sums, const number *a, int64_t rows,
                           int64_t column) {
    const number *panel = w->weights + column * w->depth;
    int64_t gate_step = round_up(w->n, PANEL_COLUMNS) * w->depth;
    int64_t row_offsets[TILE_ROWS];
    for (int r = 0; r < TILE_ROWS; r++)
        row_offsets[r] = r * w->a_step;
    depth_run run = {0, w->depth};
    tile t = {.row_offsets = row_offsets, .runs = &run, .run_count = 1, .a_step = 1, .c_step = PANEL_COLUMNS};
    if (w->gates > 1 && rows <= MAX_ROWS_ONE_BY_ONE) {
        t.b = panel;
        t.c_step *= BLOCK_ROWS;
        for (int64_t row = 0; row < rows; row++) {
            t.a = a + row * w->a_step;
            t.c = sums[0][row];
            VARIANT(multiply_row)(&t, gate_step, w->gates);
        }
        return;
    }
    t.prefetch_step = ceil_div(PANEL_COLUMNS * (int64_t)sizeof(number), ceil_div(rows, TILE_ROWS));
    for (int gate = 0; gate < max64(w->gates, 1); gate++) {
        int64_t next = (w->backwards ? -PANEL_COLUMNS : PANEL_COLUMNS) * w->depth;
        t.b = panel + gate * gate_step;
        t.prefetch = (const char *)(gate + 1 < w->gates ? t.b + gate_step
                                    : column > 0        ? panel + next
                                                        : panel);
        for (int64_t row = 0, count = 0; row < rows; row += count) {
            count = rows_in_tile(rows - row);
            t.a = a + row * w->a_step;
            t.c = sums[gate][row];
            VARIANT(tiles)[count - 1][TILE_VECTORS - 1](&t);
            t.prefetch += w->depth * t.prefetch_step;
        }
    }
}

ALWAYS_INLINE vec logistic(vec x) {
    return 1 / (1 + v_exp(-x));
}

/* The new state of the units from `unit` on, whose products are at the same place in each gate's sums. */
ALWAYS_INLINE vec update(const step_work *w, const number *products, int64_t row, int64_t unit,
                         int64_t left) {
    enum { GATE_STEP = BLOCK_ROWS * PANEL_COLUMNS };
    if (w->gates == 0) return v_load(products);
    int64_t n = w->n;
    const number *inputs = w->inputs + row * w->gates * n + unit;
    vec x[MAX_GATES] = {{0}};
    vec h[MAX_GATES] = {{0}};
    UNROLL
    for (int gate = 0; gate < MAX_GATES; gate++) {
        if (gate >= w->gates) break;
        x[gate] = v_load_upto(inputs + gate * n, left);
        h[gate] = v_load(products + gate * (int64_t)GATE_STEP);
        if (w->bias) h[gate] += v_load_upto(w->bias + gate * n + unit, left);
    }
    if (w->p->cell == CELL_LSTM) {
        number *cells = w->cells + row * round_up(n, PANEL_COLUMNS) + unit;
        vec cell = v_fma(logistic(x[1] + h[1]), v_load(cells), logistic(x[0] + h[0]) * v_tanh(x[2] + h[2]));
        v_store(cells, cell);
        return logistic(x[3] + h[3]) * v_tanh(cell);
    }
    if (w->p->cell == CELL_GRU) {
        vec candidate = v_tanh(v_fma(logistic(x[0] + h[0]), h[2], x[2]));
        vec previous = v_load_upto(w->a + row * w->a_step + unit, left);
        return v_fma(logistic(x[1] + h[1]), previous - candidate, candidate);
    }
    return w->p->cell == CELL_TANH ? v_tanh(x[0] + h[0]) : v_max(splat(0), x[0] + h[0]);
}

static void step_task(const void *context, int64_t task, int thread) {
    (void)thread;
    const step_work *w = context;
    int64_t row_blocks = ceil_div(w->p->batch, BLOCK_ROWS);
    int64_t blocks = row_blocks * ceil_div(w->n, PANEL_COLUMNS);
    int64_t begin = blocks * task / w->tasks;
    int64_t end = blocks * (task + 1) / w->tasks;
    alignas(CACHE_LINE) gate_sums sums;
    for (int64_t i = begin; i < end; i++) {
        int64_t index = w->backwards ? begin + end - 1 - i : i;
        int64_t column = index / row_blocks * PANEL_COLUMNS;
        int64_t first = index % row_blocks * BLOCK_ROWS;
        int64_t rows = min64(BLOCK_ROWS, w->p->batch - first);
        multiply_gates(w, sums, w->a + first * w->a_step, rows, column);
        for (int64_t row = first; row < first + rows; row++) {
            for (int64_t unit = column; unit < min64(column + PANEL_COLUMNS, w->n); unit += LANES) {
                vec state = update(w, (number *)sums + (row - first) * PANEL_COLUMNS + unit - column, row,
                                   unit, w->n - unit);
                v_store_upto(w->out + row * w->out_step + unit, state, w->n - unit);
            }
        }
    }
}

/* Each thread keeps the same panels at every step, and passes over them in alternate directions. So the
 * weights that it used last, which are still in its cache, are the first that it needs. */
static void run_step(step_work *w, int threads) {
    int64_t blocks = ceil_div(w->p->batch, BLOCK_ROWS) * ceil_div(w->n, PANEL_COLUMNS);
    double products = (double)w->p->batch * (double)(w->n * w->depth * max64(w->gates, 1));
    w->tasks = clamp64((int64_t)fmin(products / LEAST_TASK_PRODUCTS, threads), 1, blocks);
    parallel_for(threads, w->tasks, step_task, w);
    w->backwards = !w->backwards;
}

static void copy_rows(number *to, int64_t to_step, const number *from, int64_t from_step,
                      const recurrent_parameters *p) {
    for (int64_t row = 0; row < p->batch; row++)
        memcpy(to + row * to_step, from + row * from_step, (size_t)p->hidden * sizeof(number));
}

static rush_status run_steps(const void *parameters, const kernel_io *io) {
    const recurrent_parameters *p = parameters;
    bool has_cells = p->cell == CELL_LSTM;
    const number *extra = io->inputs[RECURRENT_EXTRA];
    int64_t padded = round_up(p->hidden, PANEL_COLUMNS);
    step_work gates = {p,
                       io->inputs[RECURRENT_STATE],
                       io->inputs[RECURRENT_WEIGHTS],
                       p->width + (has_cells ? p->hidden : 0),
                       p->width,
                       p->hidden,
                       gate_count(p->cell),
                       .bias = has_cells ? NULL : extra,
                       .cells = io->workspace,
                       .out_step = p->row_step};
    step_work projection = {p, NULL, extra, padded, p->hidden, p->width, .out_step = p->row_step};
    bool projects = has_cells && extra;
    if (has_cells) {
        memset(gates.cells, 0, (size_t)(p->batch * padded) * sizeof(number));
        copy_rows(gates.cells, padded, gates.a + p->width, gates.a_step, p);
    }
    if (projects) {
        projection.a = gates.out = gates.cells + p->batch * padded;
        gates.out_step = padded;
    }
    for (int64_t i = 0; i < p->length; i++) {
        int64_t time = p->reverse ? p->length - 1 - i : i;
        number *out = (number *)io->outputs[0] + time * p->time_step;
        (projects ? &projection : &gates)->out = out;
        gates.inputs =
            (const number *)io->inputs[RECURRENT_GATES] + time * p->batch * gates.gates * p->hidden;
        run_step(&gates, io->threads);
        if (projects) run_step(&projection, io->threads);
        gates.a = out;
        gates.a_step = p->row_step;
    }
    if (io->outputs[1]) copy_rows(io->outputs[1], p->hidden, gates.cells, padded, p);
    return RUSH_OK;
}

const kernel VARIANT(recurrent) = {"recurrent steps", run_steps};

#endif
