/* Pooling rows. The time goes in waiting for memory, so indices become addresses a window at a time, and rows
 * are prefetched well ahead, across bags. A bag's sum stays in registers, a band of columns at a time. */
#include "embedding/typed/rows.h"

enum { BAND_VECTORS = 8, AHEAD = 24, BYTES_AHEAD = 2560, STRETCH = 128, WINDOW = 512 };
#define BAND_COLUMNS (BAND_VECTORS * LANES)

typedef struct band {
    int64_t codes_at, columns;
    int64_t scale_at, scale_size;
    uintptr_t last_whole_vector; /* the highest address at which one lies within the table */
} band;

/* Up to STRETCH of a bag's rows. An address of 0 is a pruned row, and AHEAD more follow the last. */
typedef struct stretch {
    const uintptr_t *rows;
    const float *weights;
    int64_t count;
    bool continues; /* from the sums in the output */
    float divisor;
} stretch;

ALWAYS_INLINE const char *at(uintptr_t row, int64_t offset) {
    return (const char *)(row + (uintptr_t)offset); /* NOLINT(performance-no-int-to-ptr): a row may be 0 */
}

/* The line that a band's vector `v` starts, if any; with the last, the lines that hold the band's ends. */
ALWAYS_INLINE void prefetch_vector(row_coding coding, int vectors, int v, const band *b, uintptr_t row) {
    int64_t offset = v * vector_bytes(coding);
    if (offset % CACHE_LINE == 0) __builtin_prefetch(at(row, b->codes_at + offset));
    if (v + 1 < vectors) return;
    __builtin_prefetch(at(row, b->codes_at + offset + vector_bytes(coding) - 1));
    if (coding >= CODING_INT8) __builtin_prefetch(at(row, b->scale_at));
}

/* The last vector may read on into the next row. Those lanes are never stored. */
ALWAYS_INLINE void sum_band(row_coding coding, int vectors, const band *given, const stretch *s, float *out) {
    const band b = *given;
    int64_t last_lanes = b.columns - (vectors - 1) * LANES;
    vec sums[BAND_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] =
            s->continues ? v_load_upto(out + v * LANES, v + 1 < vectors ? LANES : last_lanes) : splat(0);
    float biases = 0;
    for (int64_t i = 0; i < s->count; i++) {
        uintptr_t row = s->rows[i];
        uintptr_t next = s->rows[i + min64(BYTES_AHEAD / (vectors * vector_bytes(coding)), AHEAD)];
        if (!row) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                prefetch_vector(coding, vectors, v, &b, next);
            continue;
        }
        float weight = s->weights[i];
        if (coding >= CODING_INT8) {
            int64_t size = coding == CODING_INT8 ? b.scale_size : 2;
            biases += weight * load_factor(at(row, b.scale_at + size), size);
            weight *= load_factor(at(row, b.scale_at), size);
        }
        UNROLL
        for (int v = 0; v < vectors; v++) {
            prefetch_vector(coding, vectors, v, &b, next);
            const char *codes = at(row, b.codes_at + v * vector_bytes(coding));
            bool is_whole = v + 1 < vectors || __builtin_expect((uintptr_t)codes <= b.last_whole_vector, 1);
            vec x = is_whole ? load_decoded(coding, codes) : load_first_decoded(coding, codes, last_lanes);
            sums[v] = v_fma(x, splat(weight), sums[v]);
        }
    }
    UNROLL
    for (int v = 0; v < vectors; v++) {
        if (coding >= CODING_INT8) sums[v] += biases;
        if (s->divisor != 1) sums[v] /= s->divisor;
        v_store_upto(out + v * LANES, sums[v], v + 1 < vectors ? LANES : last_lanes);
    }
}

typedef void band_function(const band *b, const stretch *s, float *out);

#define EACH_BAND(X, coding) \
    X(coding, 1) X(coding, 2) X(coding, 3) X(coding, 4) X(coding, 5) X(coding, 6) X(coding, 7) X(coding, 8)
#define EACH_CODING(X) \
    EACH_BAND(X, FP32) \
    EACH_BAND(X, FP16) \
    EACH_BAND(X, BF16) EACH_BAND(X, FP8) EACH_BAND(X, INT8) EACH_BAND(X, INT4) EACH_BAND(X, INT2)
#define DEFINE_BAND(coding, vectors)                                                    \
    static void sum_##coding##_##vectors(const band *b, const stretch *s, float *out) { \
        sum_band(CODING_##coding, vectors, b, s, out);                                  \
    }
#define LIST_BAND(coding, vectors) [CODING_##coding][(vectors)-1] = sum_##coding##_##vectors,

EACH_CODING(DEFINE_BAND)
static band_function *const band_functions[CODING_COUNT][BAND_VECTORS] = {EACH_CODING(LIST_BAND)};

/* The addresses of the rows at some positions among the indices. */
typedef struct window {
    const bag_run *run;
    int64_t begin, end;
    int64_t piece_end; /* from here on they are 0 */
    bool met_bad_index;
    uintptr_t rows[WINDOW];
} window;

static void move_window(window *w, int64_t begin) {
    w->begin = begin;
    w->end = min64(begin + WINDOW, w->piece_end + AHEAD);
    int64_t count = min64(w->end, w->piece_end) - begin;
    const bag_run run = *w->run; /* which the stores cannot change */
    index_reader reader = read_from(&run, begin);
    index_reader ahead = reader;
    for (int64_t i = 0; i < count && run.table.remap; i++) {
        int64_t index = next_index(&run, &ahead);
        if ((uint64_t)index < (uint64_t)run.table.index_limit) __builtin_prefetch(run.table.remap + index);
    }
    bool is_bad = false;
    int64_t padding_row = run.has_padding ? run.padding_row : -1;
    for (int64_t i = 0; i < count; i++) {
        int64_t row = row_of_index(&run.table, next_index(&run, &reader), &is_bad);
        w->rows[i] =
            row < 0 || row == padding_row ? 0 : (uintptr_t)(run.table.data + row * run.table.row_step);
    }
    w->met_bad_index |= is_bad;
    memset(w->rows + count, 0, (size_t)(w->end - begin - count) * sizeof *w->rows);
}

static void prefetch_first_rows(const window *w) {
    enum { MOST_BYTES = 1024 };
    int64_t bytes = min64(w->run->table.layout.bytes, MOST_BYTES);
    for (int i = 0; i < AHEAD && w->begin + i < w->piece_end; i++) {
        for (int64_t line = 0; line < bytes; line += CACHE_LINE)
            __builtin_prefetch(at(w->rows[i], line));
        __builtin_prefetch(at(w->rows[i], bytes - 1));
    }
}

/* A long bag is cut at fixed distances from its start, so that its sum is the same in any piece. */
ALWAYS_INLINE void pool_band(window *w, const band *b, int64_t begin, int64_t end, float *out) {
    static const float ones[STRETCH] = {[0 ... STRETCH - 1] = 1};
    const bag_run *run = w->run;
    band_function *sum = band_functions[run->table.layout.coding][(b->columns - 1) / LANES];
    int64_t position = begin;
    int64_t length = end - begin;
    do {
        int64_t count = min64(end - position, STRETCH);
        if (position < w->begin || position + count + AHEAD > w->end) move_window(w, position);
        const uintptr_t *rows = w->rows + (position - w->begin);
        for (int64_t i = 0; run->has_padding && i < count; i++)
            length -= !rows[i];
        bool divides = run->pooling == RUSH_POOL_MEAN && position + count == end && length > 0;
        sum(b,
            &(stretch){rows, run->weights ? run->weights + position : ones, count, position > begin,
                       divides ? (float)length : 1},
            out);
        position += count;
    } while (position < end);
}

bool VARIANT(pool_piece)(piece p) {
    const bag_run *run = p.run;
    const table_view *table = &run->table;
    row_layout layout = table->layout;
    window w;
    w.run = run;
    w.piece_end = unit_start(run, p.end);
    w.met_bad_index = false;
    move_window(&w, unit_start(run, p.begin));
    prefetch_first_rows(&w);
    int64_t table_bytes = (table->rows - 1) * table->row_step + layout.bytes;
    band b = {.scale_at = layout.scale_at,
              .scale_size = layout.scale_size,
              .last_whole_vector =
                  (uintptr_t)table->data + (uintptr_t)(table_bytes - vector_bytes(layout.coding))};
    int64_t band_bytes = BAND_VECTORS * vector_bytes(layout.coding);
    int64_t output_size = dtype_size(run->output_dtype);
    int64_t output_step = run->output_steps.row * output_size;
    for (int64_t unit = p.begin; unit < p.end; unit++) {
        int64_t begin = unit_start(run, unit);
        int64_t end = unit_start(run, unit + 1);
        char *out = run->output + unit * output_step;
        b.codes_at = layout.codes_at;
        for (int64_t left = table->width; left > 0; left -= BAND_COLUMNS) {
            float wide[BAND_COLUMNS];
            b.columns = min64(left, BAND_COLUMNS);
            for (int64_t line = 0; line < b.columns * output_size; line += CACHE_LINE)
                __builtin_prefetch(at((uintptr_t)out, 2 * output_step + line), 1);
            pool_band(&w, &b, begin, end, output_size == sizeof(float) ? (float *)out : wide);
            for (int64_t i = 0; i < b.columns && output_size != sizeof(float); i += LANES) {
                vec x = v_load_upto(wide + i, b.columns - i);
                if (run->output_dtype == RUSH_FLOAT16)
                    store_halves(CODING_FP16, out + i * output_size, x, b.columns - i);
                else
                    store_halves(CODING_BF16, out + i * output_size, x, b.columns - i);
            }
            b.codes_at += band_bytes;
            out += b.columns * output_size;
        }
    }
    return !w.met_bad_index;
}
