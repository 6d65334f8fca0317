/* Every shape of tile comes from one function. A core that is shared with another thread issues only half as
 * many instructions, and then each one that is not a load or a multiply-add costs time. */
#include "kernels/typed/tile.h"

#if defined(X86) && defined(TYPE_F32)
enum { UNROLLED = 4 };
#else
enum { UNROLLED = 1 };
#endif

/* Otherwise gcc works out every address in advance, and spills them. */
#define HIDE_ORIGIN(value) __asm__("" : "+r"(value))

/* v_fma, in the register of the sum. Free to choose, gcc shuffles and spills the sums of an unrolled loop. */
ALWAYS_INLINE vec add_product(vec sum, vec a, vec b) {
#if defined(X86) && defined(TYPE_F32)
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return v_fma(a, b, sum);
#endif
}

ALWAYS_INLINE void accumulate(vec sums[TILE_ROWS][TILE_VECTORS], const number *const *a, int64_t at,
                              const number *b, int rows, int vectors) {
    vec factors[TILE_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        factors[v] = v_load(b + v * LANES);
    UNROLL
    for (int r = 0; r < rows; r++) {
        vec element = splat(a[r][at]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] = add_product(sums[r][v], element, factors[v]);
    }
}

ALWAYS_INLINE void prefetch_rows(const number *row, int64_t step, int rows, int vectors) {
    UNROLL
    for (int r = 0; r < rows; r++, row += step) {
        HIDE_ORIGIN(row);
        UNROLL
        for (int v = 0; v < vectors; v++) {
            if (v * VECTOR_BYTES % CACHE_LINE == 0) __builtin_prefetch(row + v * LANES);
        }
    }
}

/* Loads the rows at `row` into the sums, or adds them. */
ALWAYS_INLINE void take_rows(vec sums[TILE_ROWS][TILE_VECTORS], const number *row, int64_t step, bool adds,
                             int rows, int vectors) {
    UNROLL
    for (int r = 0; r < rows; r++, row += step) {
        HIDE_ORIGIN(row);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] = adds ? sums[r][v] + v_load(row + v * LANES) : v_load(row + v * LANES);
    }
}

ALWAYS_INLINE void finish(const tile *t, vec sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors) {
    int64_t step = t->c_step;
    if (t->residual) take_rows(sums, t->residual, step, true, rows, vectors);
    if (t->relu) {
        UNROLL
        for (int r = 0; r < rows; r++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[r][v] = v_max(splat(0), sums[r][v]);
        }
    }
    number *c = t->c;
    UNROLL
    for (int r = 0; r < rows; r++, c += step) {
        HIDE_ORIGIN(c);
        UNROLL
        for (int v = 0; v < vectors; v++)
            v_store(c + v * LANES, sums[r][v]);
    }
}

ALWAYS_INLINE void begin(const tile *t, vec sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors) {
    static const number zeros[PANEL_COLUMNS];
    take_rows(sums, t->start ? t->start : zeros, t->start ? t->start_step : 0, false, rows, vectors);
    if (t->is_c_far) prefetch_rows(t->c, t->c_step, rows, vectors);
    if (t->residual) prefetch_rows(t->residual, t->c_step, rows, vectors);
}

ALWAYS_INLINE void multiply_tile(const tile *t, int rows, int vectors) {
    vec sums[TILE_ROWS][TILE_VECTORS];
    begin(t, sums, rows, vectors);
    const number *a[TILE_ROWS];
    UNROLL
    for (int r = 0; r < rows; r++) {
        a[r] = t->a + t->row_offsets[r];
        HIDE_ORIGIN(a[r]);
    }
    const number *b = t->b;
    const char *prefetch = t->prefetch;
    int64_t prefetch_step = t->prefetch_step;
    int64_t a_step = t->a_step;
    const depth_run *run = t->runs;
    for (int64_t runs_left = t->run_count; runs_left > 0; runs_left--, run++) {
        int64_t at = run->offset;
        const number *end = b + (run->length & -UNROLLED) * PANEL_COLUMNS;
        for (; b != end; prefetch += UNROLLED * prefetch_step) {
            HIDE_ORIGIN(prefetch);
            HIDE_ORIGIN(b);
            __builtin_prefetch(prefetch, 0, 2);
            if (__builtin_expect(prefetch_step > CACHE_LINE / UNROLLED, 0)) {
                UNROLL
                for (int k = 1; k < UNROLLED; k++)
                    __builtin_prefetch(prefetch + k * prefetch_step, 0, 2);
            }
            UNROLL
            for (int k = 0; k < UNROLLED; k++, b += PANEL_COLUMNS, at += a_step) {
                HIDE_ORIGIN(at);
                accumulate(sums, a, at, b, rows, vectors);
            }
        }
        for (int64_t left = run->length & (UNROLLED - 1); left > 0;
             left--, b += PANEL_COLUMNS, at += a_step) {
            HIDE_ORIGIN(left);
            HIDE_ORIGIN(at);
            accumulate(sums, a, at, b, rows, vectors);
        }
    }
    HIDE_ORIGIN(t);
    finish(t, sums, rows, vectors);
}

_Static_assert(ROW_PANELS <= TILE_ROWS, "each panel takes a row of the sums");

ALWAYS_INLINE void multiply_by_panels(const tile *t, int64_t panel_step, int panels) {
    enum { AHEAD = 1024 / sizeof(number) };
    vec sums[TILE_ROWS][TILE_VECTORS];
    begin(t, sums, panels, TILE_VECTORS);
    const number *b = t->b;
    for (const depth_run *run = t->runs; run < t->runs + t->run_count; run++) {
        const number *a = t->a + t->row_offsets[0] + run->offset;
        for (int64_t k = 0; k < run->length; k++, b += PANEL_COLUMNS) {
            vec element = splat(a[k * t->a_step]);
            UNROLL
            for (int p = 0; p < panels; p++) {
                UNROLL
                for (int v = 0; v < TILE_VECTORS; v++) {
                    const number *factors = b + p * panel_step + v * LANES;
                    if (v * VECTOR_BYTES % CACHE_LINE == 0) __builtin_prefetch(factors + AHEAD);
                    sums[p][v] = v_fma(element, v_load(factors), sums[p][v]);
                }
            }
        }
    }
    finish(t, sums, panels, TILE_VECTORS);
}

void VARIANT(multiply_row)(const tile *t, int64_t panel_step, int64_t panels) {
    if (panels == ROW_PANELS)
        multiply_by_panels(t, panel_step, ROW_PANELS);
    else
        multiply_by_panels(t, panel_step, ROW_PANELS - 1);
}

#if TILE_VECTORS == 2
#define EACH_WIDTH(X, rows) X(rows, 1) X(rows, 2)
#elif TILE_VECTORS == 3
#define EACH_WIDTH(X, rows) X(rows, 1) X(rows, 2) X(rows, 3)
#else
#define EACH_WIDTH(X, rows) X(rows, 1) X(rows, 2) X(rows, 3) X(rows, 4)
#endif

#define UP_TO_4(X) EACH_WIDTH(X, 1) EACH_WIDTH(X, 2) EACH_WIDTH(X, 3) EACH_WIDTH(X, 4)
#define UP_TO_6(X) UP_TO_4(X) EACH_WIDTH(X, 5) EACH_WIDTH(X, 6)
#define UP_TO_8(X) UP_TO_6(X) EACH_WIDTH(X, 7) EACH_WIDTH(X, 8)
#define EACH_SHAPE PASTE(UP_TO_, TILE_ROWS, )

#define DEFINE_TILE(rows, vectors)                       \
    static void tile_##rows##x##vectors(const tile *t) { \
        multiply_tile(t, rows, vectors);                 \
    }
#define LIST_TILE(rows, vectors) [(rows)-1][(vectors)-1] = tile_##rows##x##vectors,

EACH_SHAPE(DEFINE_TILE)
tile_function *const VARIANT(tiles)[TILE_ROWS][TILE_VECTORS] = {EACH_SHAPE(LIST_TILE)};
