/* Attention with a running softmax. Everything is computed transposed, one query to a lane: keys and values
 * are then read where they lie, as the tile's A, and the softmax needs no sums across lanes. */
#include "kernels/typed/typed.h"

typedef struct panel_work {
    const attention_parameters *p;
    const number *keys, *values;
    const char *mask; /* at this panel's first query */
    int64_t first_query, queries, vectors;
    number *query_panel, *sums, *scores, *mask_rows; /* all but the last have PANEL_COLUMNS in a row */
    vec peaks[TILE_VECTORS], totals[TILE_VECTORS];
} panel_work;

static steps layout_of(const attention_parameters *p, int input) {
    return p->layouts[1 + input];
}

/* C = A B, or C += A B, where B and C are panels. */
static void multiply_panel(const panel_work *w, number *c, bool accumulate, const number *a, steps layout,
                           int64_t rows, int64_t depth, const number *b) {
    int64_t row_offsets[TILE_ROWS];
    for (int r = 0; r < TILE_ROWS; r++)
        row_offsets[r] = r * layout.row;
    depth_run run = {0, depth};
    tile t = {.row_offsets = row_offsets, .runs = &run, .run_count = 1, .a_step = layout.column, .b = b};
    t.start_step = t.c_step = PANEL_COLUMNS;
    t.prefetch = (const char *)b;
    for (int64_t row = 0, count = 0; row < rows; row += count) {
        count = rows_in_tile(rows - row);
        t.a = a + row * layout.row;
        t.c = c + row * PANEL_COLUMNS;
        t.start = accumulate ? t.c : NULL;
        VARIANT(tiles)[count - 1][w->vectors - 1](&t);
    }
}

static bool keeps_everything(const char *mask, steps layout, int64_t queries, int64_t keys) {
    if (layout.column != 0 && layout.column != 1) return false;
    for (int64_t q = 0; q < (layout.row == 0 ? 1 : queries); q++) {
        if (memchr(mask + q * layout.row, 0, layout.column == 0 ? 1 : (size_t)keys)) return false;
    }
    return true;
}

/* Starts the scores from the mask, unless it changes nothing. */
static bool load_mask(const panel_work *w, int64_t first_key, int64_t keys) {
    if (!w->mask) return false;
    rush_dtype dtype = w->p->mask_dtype;
    steps layout = layout_of(w->p, ATTENTION_MASK);
    const char *mask = w->mask + first_key * layout.column * dtype_size(dtype);
    if (dtype == RUSH_BOOL && keeps_everything(mask, layout, w->queries, keys)) return false;

    int64_t rows = layout.row == 0 ? 1 : w->queries;
    VARIANT(load_block)(w->mask_rows, mask, dtype, layout, rows, keys);
    for (int64_t i = 0; dtype == RUSH_BOOL && i < rows * keys; i += LANES) {
        ivec kept = v_load_upto(w->mask_rows + i, rows * keys - i) != 0;
        v_store(w->mask_rows + i, v_select(kept, splat(0), splat(LOWEST)));
    }
    if (w->queries < PANEL_COLUMNS) memset(w->scores, 0, (size_t)(keys * PANEL_COLUMNS) * sizeof(number));
    copy_block(sizeof(number), w->scores, (steps){PANEL_COLUMNS, 1}, w->mask_rows,
               (steps){1, rows == 1 ? 0 : keys}, keys, w->queries);
    return true;
}

static void hide_later_keys(const panel_work *w, int64_t first_key, int64_t keys) {
    for (int64_t k = max64(w->first_query + 1 - first_key, 0); k < keys; k++) {
        for (int64_t v = 0; v < w->vectors; v++) {
            number *scores = w->scores + k * PANEL_COLUMNS + v * LANES;
            ivec earlier_queries = first_lanes(first_key + k - w->first_query - v * LANES);
            v_store(scores, v_select(earlier_queries, splat(LOWEST), v_load(scores)));
        }
    }
}

/* Turns scores into weights, and rescales what earlier blocks summed to the new maximum. */
static void soften(panel_work *w, int64_t v, int64_t keys, bool first) {
    number *scores = w->scores + v * LANES;
    vec peak = w->peaks[v];
    for (int64_t k = 0; k < keys; k++)
        peak = v_max(v_load(scores + k * PANEL_COLUMNS), peak);
    vec shift = v_select(peak == LOWEST, splat(0), peak);
    vec total = splat(0);
    for (int64_t k = 0; k < keys; k++) {
        vec weight = v_exp_nonpositive(v_load(scores + k * PANEL_COLUMNS) - shift);
        v_store(scores + k * PANEL_COLUMNS, weight);
        total += weight;
    }
    vec decay = v_exp_nonpositive(w->peaks[v] - shift);
    w->totals[v] = v_fma(w->totals[v], decay, total);
    w->peaks[v] = peak;
    for (int64_t d = 0; !first && d < w->p->value_depth; d++) {
        number *sums = w->sums + d * PANEL_COLUMNS + v * LANES;
        v_store(sums, v_load(sums) * decay);
    }
}

static void attend(panel_work *w) {
    const attention_parameters *p = w->p;
    steps key_layout = layout_of(p, ATTENTION_KEY);
    steps value_layout = layout_of(p, ATTENTION_VALUE);
    int64_t end = p->causal ? min64(p->keys, w->first_query + w->queries) : p->keys;
    for (int64_t v = 0; v < w->vectors; v++) {
        w->peaks[v] = splat(LOWEST);
        w->totals[v] = splat(0);
    }
    for (int64_t first = 0; first < end; first += ATTENTION_KEY_BLOCK) {
        int64_t keys = min64(ATTENTION_KEY_BLOCK, end - first);
        multiply_panel(w, w->scores, load_mask(w, first, keys), w->keys + first * key_layout.row, key_layout,
                       keys, p->depth, w->query_panel);
        if (p->causal) hide_later_keys(w, first, keys);
        for (int64_t v = 0; v < w->vectors; v++)
            soften(w, v, keys, first == 0);
        multiply_panel(w, w->sums, first > 0, w->values + first * value_layout.row,
                       (steps){value_layout.column, value_layout.row}, p->value_depth, keys, w->scores);
    }
    /* As in PyTorch, a query that may see no key gives zeros. */
    for (int64_t v = 0; v < w->vectors; v++) {
        vec scale = 1 / w->totals[v];
        for (int64_t d = 0; d < p->value_depth; d++) {
            number *sums = w->sums + d * PANEL_COLUMNS + v * LANES;
            v_store(sums, v_select(w->totals[v] == 0, splat(0), v_load(sums) * scale));
        }
    }
}

static void load_queries(const panel_work *w, const number *queries) {
    steps layout = layout_of(w->p, ATTENTION_QUERY);
    int64_t count = w->p->depth * PANEL_COLUMNS;
    if (w->queries < PANEL_COLUMNS) memset(w->query_panel, 0, (size_t)count * sizeof(number));
    copy_block(sizeof(number), w->query_panel, (steps){PANEL_COLUMNS, 1},
               queries + w->first_query * layout.row, (steps){layout.column, layout.row}, w->p->depth,
               w->queries);
    for (int64_t i = 0; i < count; i += LANES)
        v_store(w->query_panel + i, v_load(w->query_panel + i) * (number)w->p->scale);
}

static void attention_task(const void *context, int64_t task, int thread) {
    const kernel_job *job = context;
    const attention_parameters *p = job->parameters;
    const void *const *inputs = job->io->inputs;
    int64_t panels = ceil_div(p->queries, PANEL_COLUMNS);
    int64_t head[MAX_NEST_OPERANDS] = {0};
    nest_locate(&p->heads, 0, task / panels, head);

    panel_work w = {.p = p, .first_query = task % panels * PANEL_COLUMNS};
    w.queries = min64(PANEL_COLUMNS, p->queries - w.first_query);
    w.vectors = ceil_div(w.queries, LANES);
    w.keys = (const number *)inputs[ATTENTION_KEY] + head[1 + ATTENTION_KEY];
    w.values = (const number *)inputs[ATTENTION_VALUE] + head[1 + ATTENTION_VALUE];
    if (inputs[ATTENTION_MASK]) {
        int64_t offset = head[1 + ATTENTION_MASK] + w.first_query * layout_of(p, ATTENTION_MASK).row;
        w.mask = (const char *)inputs[ATTENTION_MASK] + offset * dtype_size(p->mask_dtype);
    }
    w.query_panel = (number *)job->io->workspace + thread * attention_workspace(p, PANEL_COLUMNS);
    w.sums = w.query_panel + p->depth * PANEL_COLUMNS;
    w.scores = w.sums + p->value_depth * PANEL_COLUMNS;
    w.mask_rows = w.scores + ATTENTION_KEY_BLOCK * PANEL_COLUMNS;

    load_queries(&w, (const number *)inputs[ATTENTION_QUERY] + head[1 + ATTENTION_QUERY]);
    attend(&w);
    number *out = (number *)job->io->outputs[0] + head[0] + w.first_query * p->layouts[0].row;
    copy_block(sizeof(number), out, p->layouts[0], w.sums, (steps){1, PANEL_COLUMNS}, w.queries,
               p->value_depth);
}

rush_status VARIANT(attention)(const void *parameters, const kernel_io *io) {
    const attention_parameters *p = parameters;
    int64_t tasks = p->heads.count * ceil_div(p->queries, PANEL_COLUMNS);
    parallel_for(io->threads, tasks, attention_task, &(kernel_job){p, io});
    return RUSH_OK;
}
