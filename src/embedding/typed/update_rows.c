/* Summing each row's gradient, and taking the optimizer's step. */
#include "embedding/typed/rows.h"

/* The outer loop makes two copies of the body, so that the one for whole vectors has no test for a tail. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_COLUMN(i, width)                                                                        \
    UNROLL                                                                                           \
    for (int is_tail = 0; is_tail < 2; is_tail++)                                                    \
        for (int64_t i = is_tail ? (width) & -LANES : 0; is_tail ? i < (width) : (width)-i >= LANES; \
             i += LANES)
/* NOLINTEND(bugprone-macro-parentheses) */

ALWAYS_INLINE vec get(const float *row, int64_t i, int64_t width) {
    return v_load_upto(row + i, width - i);
}

ALWAYS_INLINE void put(float *row, int64_t i, int64_t width, vec x) {
    v_store_upto(row + i, x, width - i);
}

ALWAYS_INLINE vec only_within(vec x, int64_t i, int64_t width) {
    return (vec)((ivec)x & first_lanes(min64(width - i, LANES)));
}

ALWAYS_INLINE float row_total(vec x) {
    return v_sum_lanes(x);
}

ALWAYS_INLINE void expect(const float *row, int64_t i) {
    __builtin_prefetch(row + i, 1);
}

ALWAYS_INLINE void put_for_row(float *place, float x) {
    *place = x;
}

#include "embedding/optimizers.h"

void VARIANT(pack_gradient)(piece p, float limit, float *rows) {
    const bag_run *run = p.run;
    int64_t width = run->table.width;
    const char *first = run->output + p.begin * run->output_steps.row * dtype_size(run->output_dtype);
    VARIANT(load_block)(rows, first, run->output_dtype, run->output_steps, p.end - p.begin, width);
    if (limit == 0 && run->pooling != RUSH_POOL_MEAN) return;
    vec most = splat(limit == 0 ? INFINITY : limit);
    for (int64_t unit = p.begin; unit < p.end; unit++, rows += width) {
        int64_t count =
            run->pooling == RUSH_POOL_MEAN ? unit_start(run, unit + 1) - unit_start(run, unit) : 1;
        EACH_COLUMN(i, width)
        put(rows, i, width, v_min(most, v_max(-most, get(rows, i, width))) / (float)max64(count, 1));
    }
}

/* In lines, over the row and its moments. */
enum { LINES_AHEAD = 96, MOST_PREFETCHED_BYTES = 2048 };

ALWAYS_INLINE void prefetch_for_writing(const void *start, int64_t bytes, bool whole) {
    for (int64_t line = 0; whole && line < min64(bytes, MOST_PREFETCHED_BYTES); line += CACHE_LINE)
        __builtin_prefetch((const char *)start + line, 1);
    __builtin_prefetch((const char *)start + bytes - 1, 1);
}

ALWAYS_INLINE int64_t moment_size(step_kind kind, int which, int64_t width) {
    return moment_rank(kind, which) == 2 ? width : moment_rank(kind, which);
}

ALWAYS_INLINE void widen_row(row_coding coding, float *to, const char *row, int64_t width) {
    EACH_COLUMN(i, width) {
        const char *from = row + i * coding_bits(coding) / 8;
        v_store(to + i, width - i >= LANES ? load_decoded(coding, from)
                                           : load_first_decoded(coding, from, width - i));
    }
}

ALWAYS_INLINE void narrow_row(row_coding coding, const row_updates *u, int64_t row, const float *from,
                              const char *next) {
    int64_t width = u->table->width;
    char *to = u->table->data + row * u->table->row_step;
    bool at_random = u->rule->rounds_at_random;
    uint64_t key = rounding_key(u->rule->step_key, u->table->number, u->table->first_row + row);
    int64_t first_column = u->table->first_column;
    EACH_COLUMN(i, width) {
        vec x = v_load(from + i);
        __builtin_prefetch(next + 2 * i, 1);
        store_halves(coding, to + 2 * i,
                     at_random ? rounded_at_random(coding, x, uniforms(key, first_column + i)) : x,
                     width - i);
    }
}

static void widen(const table_view *table, int64_t row, float *to) {
    const char *from = table->data + row * table->row_step;
    if (table->layout.coding == CODING_FP16)
        widen_row(CODING_FP16, to, from, table->width);
    else
        widen_row(CODING_BF16, to, from, table->width);
}

static void narrow(const row_updates *u, int64_t row, const float *from, const char *next) {
    if (u->table->layout.coding == CODING_FP16)
        narrow_row(CODING_FP16, u, row, from, next);
    else
        narrow_row(CODING_BF16, u, row, from, next);
}

ALWAYS_INLINE int64_t position_in(const row_updates *u, uint64_t key) {
    return (int64_t)(key & ((UINT64_C(1) << u->position_bits) - 1));
}

/* Of the keys from `begin` to `end`, which name one row. The weights' gradients come first, from the old row.
 */
static const float *sum_gradients(const row_updates *u, int64_t begin, int64_t end, const float *row) {
    int64_t width = u->table->width;
    float *sum = u->two_rows;
    for (int64_t k = begin; k < end; k++) {
        int64_t position = position_in(u, u->keys[k]);
        const float *gradient = u->gradients + u->sources[position];
        vec weight = splat(u->weights ? u->weights[position] : 1);
        if (u->weights_gradient) u->weights_gradient[position] = row_dot(gradient, row, width);
        if (k == begin)
            EACH_COLUMN(i, width) v_store(sum + i, get(gradient, i, width) * weight);
        else
            EACH_COLUMN(i, width) v_store(sum + i, v_fma(get(gradient, i, width), weight, v_load(sum + i)));
    }
    return sum;
}

ALWAYS_INLINE int64_t row_in(const row_updates *u, int64_t k) {
    return (int64_t)(u->keys[k] >> u->position_bits);
}

/* The first key of the next row. */
ALWAYS_INLINE int64_t end_of_row(const row_updates *u, int64_t begin) {
    int64_t end = begin + 1;
    while (end < u->count && row_in(u, end) == row_in(u, begin))
        end++;
    return end;
}

/* Prefetches a row and its moments: all of them, or only the ends that `expect` does not reach. */
ALWAYS_INLINE void prefetch_row(step_kind kind, const table_view *table, int64_t row, bool whole) {
    prefetch_for_writing(table->data + row * table->row_step, table->layout.bytes, whole);
    UNROLL
    for (int m = 0; m < 2; m++) {
        int64_t size = moment_size(kind, m, table->width);
        if (size) prefetch_for_writing(table->moments[m] + row * size, size * (int64_t)sizeof(float), whole);
    }
}

ALWAYS_INLINE void update_by(step_kind kind, const row_updates *given) {
    /* Copies, which the stores cannot change. */
    const row_updates u = *given;
    const table_view table = *u.table;
    const step_rule rule = *u.rule;
    const int64_t sizes[] = {moment_size(kind, 0, table.width), moment_size(kind, 1, table.width)};
    int64_t bytes = table.layout.bytes + (sizes[0] + sizes[1]) * (int64_t)sizeof(float);
    bool is_narrow = table.layout.coding != CODING_FP32;
    float *widened = u.two_rows + round_up(table.width, LANES);
    int64_t ahead = 0; /* the first key of the row to prefetch next */
    for (int64_t rows = 2 + LINES_AHEAD / (1 + bytes / CACHE_LINE); rows > 0 && ahead < u.count; rows--) {
        prefetch_row(kind, &table, row_in(&u, ahead), true);
        ahead = end_of_row(&u, ahead);
    }
    for (int64_t begin = 0, end = 0; begin < u.count; begin = end) {
        int64_t row = row_in(&u, begin);
        int64_t next = row;
        end = end_of_row(&u, begin);
        if (ahead < u.count) {
            next = row_in(&u, ahead);
            prefetch_row(kind, &table, next, false);
            __builtin_prefetch(u.sources + position_in(&u, u.keys[ahead]));
            ahead = end_of_row(&u, ahead);
        }
        const char *next_row = table.data + next * table.row_step;
        row_state r = {table.width, NULL, is_narrow ? widened : (float *)(table.data + row * table.row_step),
                       .next_weights = is_narrow ? widened : (const float *)next_row};
        if (is_narrow) widen(given->table, row, widened);
        UNROLL
        for (int m = 0; m < 2; m++) {
            r.moments[m] = sizes[m] ? table.moments[m] + row * sizes[m] : NULL;
            r.next_moments[m] = sizes[m] ? table.moments[m] + next * sizes[m] : NULL;
        }
        r.gradient = end - begin == 1 && !u.weights ? u.gradients + u.sources[position_in(&u, u.keys[begin])]
                                                    : sum_gradients(given, begin, end, r.weights);
        step_row(kind, &rule, r);
        if (is_narrow && kind != STEP_ADD_GRADIENT) narrow(given, row, widened, next_row);
    }
}

void VARIANT(update_rows)(const row_updates *u) {
    switch (u->rule->kind) {
    case STEP_SGD: update_by(STEP_SGD, u); break;
    case STEP_ADAGRAD: update_by(STEP_ADAGRAD, u); break;
    case STEP_ROWWISE_ADAGRAD: update_by(STEP_ROWWISE_ADAGRAD, u); break;
    default: update_by(u->rule->kind, u); break;
    }
}
