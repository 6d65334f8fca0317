/* Attention with a running softmax. Everything is computed transposed, one query to a lane: keys and values
 * are then read where they lie, as the tile's A, and the softmax needs no sums across lanes. Too few queries
 * to fill a vector, as in decoding, go one at a time, with lanes along the depth. */
#include "kernels/needed_rows.h"
#include "kernels/typed/tile.h"

enum { VALUE_CHAINS = 4 };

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

/* A bool mask becomes 0 or minus infinity. */
static void load_mask_rows(const panel_work *w, const char *mask, int64_t rows, int64_t keys) {
    rush_dtype dtype = w->p->mask_dtype;
    VARIANT(load_block)(w->mask_rows, mask, dtype, layout_of(w->p, ATTENTION_MASK), rows, keys);
    for (int64_t i = 0; dtype == RUSH_BOOL && i < rows * keys; i += LANES) {
        ivec kept = v_load_upto(w->mask_rows + i, rows * keys - i) != 0;
        v_store(w->mask_rows + i, v_select(kept, splat(0), splat(LOWEST)));
    }
}

/* Starts the scores from the mask, unless it changes nothing. */
static bool load_mask(const panel_work *w, int64_t first_key, int64_t keys) {
    if (!w->mask) return false;
    rush_dtype dtype = w->p->mask_dtype;
    steps layout = layout_of(w->p, ATTENTION_MASK);
    const char *mask = w->mask + first_key * layout.column * dtype_size(dtype);
    if (dtype == RUSH_BOOL && keeps_everything(mask, layout, w->queries, keys)) return false;

    int64_t rows = layout.row == 0 ? 1 : w->queries;
    load_mask_rows(w, mask, rows, keys);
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

/* False also where that would be slow to find out. */
static bool are_finite(const number *rows, steps layout, int64_t begin, int64_t end, int64_t depth) {
    if (layout.column != 1) return false;
    ivec is_odd = {0};
    for (int64_t row = begin; row < end; row++) {
        for (int64_t d = 0; d < depth; d += LANES)
            is_odd |= v_load_upto(rows + row * layout.row + d, depth - d) * 0 != 0;
    }
    bool are = true;
    for (int lane = 0; lane < LANES; lane++)
        are &= !is_odd[lane];
    return are;
}

/* One past the last key that any of the panel's queries may see. Padding and causal masks hide the rest,
 * which matter only if they would make a NaN. */
static int64_t end_of_seen_keys(const panel_work *w) {
    const attention_parameters *p = w->p;
    steps layout = layout_of(p, ATTENTION_MASK);
    int64_t most = p->causal ? min64(p->keys, w->first_query + w->queries) : p->keys;
    if (!w->mask || p->mask_dtype != RUSH_BOOL) return most;
    int64_t end = min64(most, 1);
    for (int64_t q = layout.row == 0 ? 1 : w->queries; q-- > 0;) {
        int64_t own = most;
        while (own > end && !w->mask[q * layout.row + (own - 1) * layout.column])
            own--;
        end = own;
    }
    return are_finite(w->keys, layout_of(p, ATTENTION_KEY), end, most, p->depth) &&
                   are_finite(w->values, layout_of(p, ATTENTION_VALUE), end, most, p->value_depth)
               ? end
               : most;
}

static void attend(panel_work *w) {
    const attention_parameters *p = w->p;
    steps key_layout = layout_of(p, ATTENTION_KEY);
    steps value_layout = layout_of(p, ATTENTION_VALUE);
    int64_t end = end_of_seen_keys(w);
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

/* Lane i is the sum of the lanes of vectors[i]. */
ALWAYS_INLINE vec sum_each(vec vectors[LANES]) {
    UNROLL
    for (int64_t count = LANES / 2; count > 0; count /= 2) {
        UNROLL
        for (int64_t i = 0; i < count; i++) {
            vec even = {0};
            vec odd = {0};
            UNROLL
            for (int lane = 0; lane < LANES; lane++) {
                even[lane] = vectors[2 * i + 2L * lane / LANES][2L * lane % LANES];
                odd[lane] = vectors[2 * i + 2L * lane / LANES][2L * lane % LANES + 1];
            }
            vectors[i] = even + odd;
        }
    }
    return vectors[0];
}

/* One query's scores for up to LANES keys. Spare lanes repeat the last key. */
ALWAYS_INLINE vec score_keys(const number *query, const number *keys, int64_t step, int64_t count,
                             int64_t depth) {
    vec sums[LANES] = {{0}};
    int64_t d = 0;
    for (; d + LANES <= depth; d += LANES) {
        UNROLL
        for (int k = 0; k < LANES; k++)
            sums[k] = v_fma(v_load(query + d), v_load(keys + min64(k, count - 1) * step + d), sums[k]);
    }
    UNROLL
    for (int k = 0; k < LANES; k++) {
        if (d == depth) break;
        vec tail = v_load_first(keys + min64(k, count - 1) * step + d, depth - d);
        sums[k] = v_fma(v_load_first(query + d, depth - d), tail, sums[k]);
    }
    return sum_each(sums);
}

/* sums = sums * decay + the scores times the values, for `vectors` vectors of which the last has `left`
 * lanes. */
ALWAYS_INLINE void add_values(const panel_work *w, number *sums, vec decay, const number *values,
                              int64_t keys, int vectors, int64_t left) {
    vec totals[2 * VALUE_CHAINS];
    int64_t step = layout_of(w->p, ATTENTION_VALUE).row;
    UNROLL
    for (int v = 0; v < vectors; v++)
        totals[v] = v_load(sums + v * LANES) * decay;
    for (int64_t k = 0; k < keys; k++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            totals[v] =
                v_fma(splat(w->scores[k]), v_load_upto(values + k * step + v * LANES, left), totals[v]);
    }
    UNROLL
    for (int v = 0; v < vectors; v++)
        v_store(sums + v * LANES, totals[v]);
}

/* Leaves the scores of query `q` for a block of keys, in whole vectors, and gives the greatest so far. */
static number score_block(const panel_work *w, int64_t q, int64_t first, int64_t keys) {
    const attention_parameters *p = w->p;
    steps mask = layout_of(p, ATTENTION_MASK);
    int64_t step = layout_of(p, ATTENTION_KEY).row;
    if (w->mask)
        load_mask_rows(w, w->mask + (q * mask.row + first * mask.column) * dtype_size(p->mask_dtype), 1,
                       keys);
    vec peaks = splat(w->peaks[0][q]);
    for (int64_t k = 0; k < keys; k += LANES) {
        vec scores =
            score_keys(w->query_panel + q * p->depth, w->keys + (first + k) * step, step, keys - k, p->depth);
        if (w->mask) scores += v_load_upto(w->mask_rows + k, keys - k);
        scores = v_select(first_lanes(keys - k), scores, splat(LOWEST));
        v_store(w->scores + k, scores);
        peaks = v_max(scores, peaks);
    }
    number peak = peaks[0];
    for (int lane = 1; lane < LANES; lane++)
        peak = peaks[lane] > peak ? peaks[lane] : peak;
    return peak;
}

static void attend_block(panel_work *w, int64_t q, int64_t first, int64_t keys) {
    int64_t depth = w->p->value_depth;
    number peak = score_block(w, q, first, keys);
    number shift = peak == LOWEST ? 0 : peak;
    vec total = splat(0);
    for (int64_t k = 0; k < keys; k += LANES) {
        vec weights = v_exp_nonpositive(v_load(w->scores + k) - shift);
        v_store(w->scores + k, weights);
        total += weights;
    }
    vec decay = v_exp_nonpositive(splat(w->peaks[0][q] - shift));
    w->totals[0][q] = w->totals[0][q] * decay[0] + v_sum_lanes(total);
    w->peaks[0][q] = peak;
    number *sums = w->sums + q * round_up(depth, LANES);
    const number *values = w->values + first * layout_of(w->p, ATTENTION_VALUE).row;
    int64_t d = 0;
    for (; d + 2 * LANES * VALUE_CHAINS <= depth; d += 2 * LANES * VALUE_CHAINS)
        add_values(w, sums + d, decay, values + d, keys, 2 * VALUE_CHAINS, LANES);
    for (; d + LANES * VALUE_CHAINS <= depth; d += LANES * VALUE_CHAINS)
        add_values(w, sums + d, decay, values + d, keys, VALUE_CHAINS, LANES);
    for (; d < depth; d += LANES)
        add_values(w, sums + d, decay, values + d, keys, 1, depth - d);
}

static bool goes_query_by_query(const attention_parameters *p) {
    return p->queries <= LANES / 2 && !p->causal && p->value_depth >= LANES &&
           layout_of(p, ATTENTION_KEY).column == 1 && layout_of(p, ATTENTION_VALUE).column == 1;
}

/* Here the queries and their sums are rows, and each query has a lane of the first peaks and totals. */
static void attend_query_by_query(panel_work *w, const number *queries, number *out) {
    const attention_parameters *p = w->p;
    steps layout = layout_of(p, ATTENTION_QUERY);
    int64_t row_step = round_up(p->value_depth, LANES);
    for (int64_t q = 0; q < w->queries; q++) {
        for (int64_t d = 0; d < p->depth; d++)
            w->query_panel[q * p->depth + d] = queries[q * layout.row + d * layout.column] * (number)p->scale;
    }
    memset(w->sums, 0, (size_t)(w->queries * row_step) * sizeof(number));
    w->peaks[0] = splat(LOWEST);
    for (int64_t first = 0; first < p->keys; first += ATTENTION_KEY_BLOCK) {
        for (int64_t q = 0; q < w->queries; q++)
            attend_block(w, q, first, min64(ATTENTION_KEY_BLOCK, p->keys - first));
    }
    for (int64_t q = 0; q < w->queries; q++) {
        vec total = splat(w->totals[0][q]);
        for (number *sums = w->sums + q * row_step; sums < w->sums + (q + 1) * row_step; sums += LANES)
            v_store(sums, v_select(total == 0, splat(0), v_load(sums) / total));
    }
    copy_block(sizeof(number), out, p->layouts[0], w->sums, (steps){row_step, 1}, w->queries, p->value_depth);
}

/* The logarithm of each query's softmax denominator; 0 if it may see no key. */
static void store_log_sums(const panel_work *w, number *out) {
    for (int64_t v = 0; v < w->vectors; v++)
        v_store_upto(out + v * LANES,
                     v_select(w->totals[v] == 0, splat(0), w->peaks[v] + v_log(w->totals[v])),
                     w->queries - v * LANES);
}

/* `at` is where the first query's result starts in the output. */
static bool is_any_query_needed(const panel_work *w, const int64_t *ranks, int64_t at) {
    bool is = !ranks;
    for (int64_t q = 0; q < w->queries && !is; q++)
        is = is_row_needed(ranks, (at + q * w->p->layouts[0].row) / w->p->needed_row_width);
    return is;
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

    const number *queries = (const number *)inputs[ATTENTION_QUERY] + head[1 + ATTENTION_QUERY];
    int64_t at = head[0] + w.first_query * p->layouts[0].row;
    number *out = (number *)job->io->outputs[0] + at;
    if (!is_any_query_needed(&w, inputs[NEEDED_ROWS], at)) {
        memset(w.sums, 0, (size_t)p->value_depth * sizeof(number));
        copy_block(sizeof(number), out, p->layouts[0], w.sums, (steps){0, 1}, w.queries, p->value_depth);
    } else if (goes_query_by_query(p)) {
        attend_query_by_query(&w, queries, out);
    } else {
        load_queries(&w, queries);
        attend(&w);
        copy_block(sizeof(number), out, p->layouts[0], w.sums, (steps){1, PANEL_COLUMNS}, w.queries,
                   p->value_depth);
    }
    number *log_sums = job->io->outputs[1];
    if (log_sums) store_log_sums(&w, log_sums + task / panels * p->queries + w.first_query);
}

rush_status VARIANT(attention)(const void *parameters, const kernel_io *io) {
    const attention_parameters *p = parameters;
    int64_t tasks = p->heads.count * ceil_div(p->queries, PANEL_COLUMNS);
    parallel_for(io->threads, tasks, attention_task, &(kernel_job){p, io});
    return RUSH_OK;
}
