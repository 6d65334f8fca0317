/* The register tile under matmul, convolution and attention. Every shape comes from one function. */
#include "kernels/typed/typed.h"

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
            sums[r][v] = v_fma(element, factors[v], sums[r][v]);
    }
}

ALWAYS_INLINE void finish(const tile *t, vec sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors) {
    const number *residual = t->residual;
    number *c = t->c;
    int64_t step = t->c_step;
    vec floor = splat(t->relu ? 0 : LOWEST);
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            vec sum = sums[r][v];
            if (residual) sum += v_load(residual + r * step + v * LANES);
            v_store(c + r * step + v * LANES, v_max(floor, sum));
        }
    }
}

ALWAYS_INLINE void multiply_tile(const tile *t, int rows, int vectors) {
    vec sums[TILE_ROWS][TILE_VECTORS];
    const number *a[TILE_ROWS];
    UNROLL
    for (int r = 0; r < rows; r++) {
        a[r] = t->a + t->row_offsets[r];
        UNROLL
        for (int v = 0; v < vectors; v++) {
            sums[r][v] = t->start ? v_load(t->start + r * t->start_step + v * LANES) : splat(0);
            if (v * VECTOR_BYTES % CACHE_LINE != 0) continue;
            __builtin_prefetch(t->c + r * t->c_step + v * LANES, 1);
            if (t->residual) __builtin_prefetch(t->residual + r * t->c_step + v * LANES);
        }
    }
    const number *b = t->b;
    const char *prefetch = t->prefetch;
    for (const depth_run *run = t->runs; run < t->runs + t->run_count; run++) {
        int64_t at = run->offset;
        const number *end = b + run->length * PANEL_COLUMNS;
        _Pragma("GCC unroll 2") for (; b != end; b += PANEL_COLUMNS, at += t->a_step) {
            __builtin_prefetch(prefetch, 0, 2);
            prefetch += t->prefetch_step;
            accumulate(sums, a, at, b, rows, vectors);
        }
    }
    finish(t, sums, rows, vectors);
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
