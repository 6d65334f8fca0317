/* A task transforms the inputs of a block of patches, multiplies them at each point, and transforms the sums
 * back, all in its thread's workspace. Lanes are channels. */
#include "kernels/winograd.h"

#include "kernels/typed/tile.h"

#ifdef TYPE_F32

/* The points are 0, infinity, and plus and minus these, which lose fewer bits than the usual 1 and 2. */
#define NEAR 0.625F
#define FAR 1.5F
#define NEAR2 (NEAR * NEAR)
#define FAR2 (FAR * FAR)

enum { REACH = WINOGRAD_REACH, SIDE = WINOGRAD_SIDE, TAPS = WINOGRAD_TAPS, POINTS = WINOGRAD_POINTS };

ALWAYS_INLINE vec plus_scaled(vec x, float factor, vec y) {
    return v_fma(splat(factor), y, x);
}

/* Each of these three transforms one axis. */

ALWAYS_INLINE void transform_taps(const vec g[TAPS], vec out[REACH]) {
    out[0] = g[0] / (NEAR2 * FAR2);
    out[1] = (g[0] + NEAR2 * g[2] + NEAR * g[1]) / (2 * NEAR2 * (NEAR2 - FAR2));
    out[2] = (g[0] + NEAR2 * g[2] - NEAR * g[1]) / (2 * NEAR2 * (NEAR2 - FAR2));
    out[3] = (g[0] + FAR2 * g[2] + FAR * g[1]) / (2 * FAR2 * (FAR2 - NEAR2));
    out[4] = (g[0] + FAR2 * g[2] - FAR * g[1]) / (2 * FAR2 * (FAR2 - NEAR2));
    out[5] = g[2];
}

ALWAYS_INLINE void transform_cells(const vec d[REACH], vec out[REACH]) {
    vec near_even = plus_scaled(d[4], -FAR2, d[2]);
    vec near_odd = plus_scaled(d[3], -FAR2, d[1]);
    vec far_even = plus_scaled(d[4], -NEAR2, d[2]);
    vec far_odd = plus_scaled(d[3], -NEAR2, d[1]);
    out[0] = plus_scaled(near_even, -NEAR2, plus_scaled(d[2], -FAR2, d[0]));
    out[1] = plus_scaled(near_even, NEAR, near_odd);
    out[2] = plus_scaled(near_even, -NEAR, near_odd);
    out[3] = plus_scaled(far_even, FAR, far_odd);
    out[4] = plus_scaled(far_even, -FAR, far_odd);
    out[5] = plus_scaled(plus_scaled(d[5], -FAR2, d[3]), -NEAR2, near_odd);
}

ALWAYS_INLINE void transform_sums(const vec m[REACH], vec out[SIDE]) {
    vec near_even = m[1] + m[2];
    vec near_odd = m[1] - m[2];
    vec far_even = m[3] + m[4];
    vec far_odd = m[3] - m[4];
    out[0] = m[0] + near_even + far_even;
    out[1] = plus_scaled(NEAR * near_odd, FAR, far_odd);
    out[2] = plus_scaled(NEAR2 * near_even, FAR2, far_even);
    out[3] = plus_scaled(plus_scaled(m[5], NEAR2 * NEAR, near_odd), FAR2 * FAR, far_odd);
}

static void filters_task(const void *context, int64_t panel, int thread) {
    (void)thread;
    const kernel_job *job = context;
    const winograd_filter_parameters *p = job->parameters;
    int64_t size = p->channels * PANEL_COLUMNS;
    const float *from = (const float *)job->io->inputs[0] + panel * TAPS * TAPS * size;
    float *to = (float *)job->io->outputs[0] + panel * size;
    for (int64_t i = 0; i < size; i += LANES) {
        vec lines[TAPS][REACH];
        vec points[REACH];
        for (int64_t y = 0; y < TAPS; y++) {
            const float *line = from + y * TAPS * size + i;
            transform_taps((vec[]){v_load(line), v_load(line + size), v_load(line + 2 * size)}, lines[y]);
        }
        for (int64_t x = 0; x < REACH; x++) {
            transform_taps((vec[]){lines[0][x], lines[1][x], lines[2][x]}, points);
            for (int64_t y = 0; y < REACH; y++)
                v_store(to + (y * REACH + x) * p->panels * size + i, points[y]);
        }
    }
}

static rush_status transform_filters(const void *parameters, const kernel_io *io) {
    const winograd_filter_parameters *p = parameters;
    parallel_for(io->threads, p->panels, filters_task, &(kernel_job){p, io});
    return RUSH_OK;
}

typedef struct patch_block {
    const winograd_parameters *p;
    const kernel_io *io;
    int64_t first_patch, patches;
    int64_t first_column, columns, sums_step;
    const float *zeros;
    float *inputs, *sums; /* [point][patch][channel] */
} patch_block;

typedef struct corner {
    int64_t image, y, x;
} corner;

/* Among the outputs. */
static corner corner_of(const winograd_parameters *p, int64_t patch) {
    int64_t down = ceil_div(p->axes[0].output_size, SIDE);
    int64_t across = ceil_div(p->axes[1].output_size, SIDE);
    return (corner){patch / across / down, patch / across % down * SIDE, patch % across * SIDE};
}

static void locate_cells(const patch_block *b, corner at, const float *cells[REACH][REACH]) {
    const winograd_axis *axes = b->p->axes;
    const float *image = (const float *)b->io->inputs[MATMUL_A] + at.image * b->p->image_step;
    for (int64_t i = 0, y = at.y - axes[0].padding; i < REACH; i++, y++) {
        for (int64_t j = 0, x = at.x - axes[1].padding; j < REACH; j++, x++) {
            bool is_inside = y >= 0 && y < axes[0].size && x >= 0 && x < axes[1].size;
            cells[i][j] = is_inside ? image + y * axes[0].step + x * axes[1].step : b->zeros;
        }
    }
}

/* The last vector of channels may overlap the one before it, here and in store_patch. */
static void load_patch(const patch_block *b, int64_t patch) {
    const float *cells[REACH][REACH];
    locate_cells(b, corner_of(b->p, b->first_patch + patch), cells);
    int64_t channels = b->p->channels;
    int64_t step = b->p->inputs_size;
    int64_t to_next_patch = SIDE * b->p->axes[1].step;
    for (int64_t next = 0; next < channels; next += LANES) {
        int64_t channel = min64(next, channels - LANES);
        vec lines[REACH][REACH];
        vec line[REACH];
        vec points[REACH];
        for (int y = 0; y < REACH; y++) {
            UNROLL
            for (int x = 0; x < REACH; x++) {
                line[x] = v_load(cells[y][x] + channel);
                if (x >= REACH - SIDE) __builtin_prefetch(cells[y][x] + channel + to_next_patch, 0, 2);
            }
            transform_cells(line, lines[y]);
        }
        for (int64_t x = 0; x < REACH; x++) {
            float *to = b->inputs + x * step + patch * channels + channel;
            UNROLL
            for (int y = 0; y < REACH; y++)
                line[y] = lines[y][x];
            transform_cells(line, points);
            UNROLL
            for (int64_t y = 0; y < REACH; y++)
                v_store(to + y * REACH * step, points[y]);
        }
    }
}

/* The tiles that use one panel prefetch the next between them. */
static void multiply_points(const patch_block *b) {
    const winograd_parameters *p = b->p;
    int64_t offsets[WINOGRAD_MOST_PATCHES];
    for (int64_t patch = 0; patch < b->patches; patch++)
        offsets[patch] = patch * p->channels;
    int64_t point_step = round_up(p->product.n, PANEL_COLUMNS) * p->channels;
    tile t = {.runs = &(depth_run){0, p->channels}, 1, 1, .c_step = b->sums_step};
    t.prefetch_step = ceil_div(PANEL_COLUMNS * (int64_t)sizeof(float), ceil_div(b->patches, TILE_ROWS));
    for (int64_t point = 0; point < POINTS; point++) {
        const float *panels =
            (const float *)b->io->inputs[MATMUL_B] + point * point_step + b->first_column * p->channels;
        t.a = b->inputs + point * p->inputs_size;
        for (int64_t column = 0; column < b->columns; column += PANEL_COLUMNS) {
            int64_t left = b->columns - column;
            t.b = panels + column * p->channels;
            t.prefetch =
                (const char *)(left > PANEL_COLUMNS ? t.b + PANEL_COLUMNS * p->channels
                                                    : panels + (point + 1 < POINTS ? point_step : 0));
            for (int64_t patch = 0, rows = 0; patch < b->patches; patch += rows) {
                rows = rows_in_tile(b->patches - patch);
                t.row_offsets = offsets + patch;
                t.c = b->sums + point * p->sums_size + patch * b->sums_step + column;
                VARIANT(tiles)[rows - 1][ceil_div(min64(left, PANEL_COLUMNS), LANES) - 1](&t);
                t.prefetch += p->channels * t.prefetch_step;
            }
        }
    }
}

/* Gives [x][y]. */
ALWAYS_INLINE void gather_sums(const float *from, int64_t step, vec out[SIDE][SIDE]) {
    vec lines[REACH][SIDE];
    vec line[REACH];
    for (int64_t y = 0; y < REACH; y++) {
        UNROLL
        for (int64_t x = 0; x < REACH; x++)
            line[x] = v_load(from + (y * REACH + x) * step);
        transform_sums(line, lines[y]);
    }
    for (int x = 0; x < SIDE; x++) {
        UNROLL
        for (int y = 0; y < REACH; y++)
            line[y] = lines[y][x];
        transform_sums(line, out[x]);
    }
}

static void store_patch(const patch_block *b, int64_t patch) {
    const winograd_parameters *p = b->p;
    corner at = corner_of(p, b->first_patch + patch);
    int64_t height = min64(p->axes[0].output_size - at.y, SIDE);
    int64_t width = min64(p->axes[1].output_size - at.x, SIDE);
    int64_t cell_step = p->product.c_row_step;
    int64_t line_step = p->axes[1].output_size * cell_step;
    int64_t first =
        (at.image * p->axes[0].output_size + at.y) * line_step + at.x * cell_step + b->first_column;
    const float *bias = b->io->inputs[MATMUL_BIAS];
    const float *residual = b->io->inputs[MATMUL_RESIDUAL];
    float *out = b->io->outputs[0];
    pointwise_function activation = p->product.activation;
    vec floor = splat(activation == FN_relu ? 0 : LOWEST);
    for (int64_t next = 0; next < b->columns; next += LANES) {
        int64_t column = min64(next, b->columns - LANES);
        vec sums[SIDE][SIDE];
        gather_sums(b->sums + patch * b->sums_step + column, p->sums_size, sums);
        vec shift = bias ? v_load(bias + b->first_column + column) : splat(0);
        for (int64_t y = 0; y < height; y++) {
            for (int64_t x = 0, place = first + y * line_step + column; x < width; x++, place += cell_step)
                v_store(out + place,
                        v_max(floor, sums[x][y] + (residual ? shift + v_load(residual + place) : shift)));
        }
    }
    if (activation == FN_convert || activation == FN_relu) return;
    int64_t at_once = b->columns == cell_step ? width : 1;
    for (int64_t y = 0; y < height; y++) {
        for (int64_t x = 0; x < width; x += at_once)
            VARIANT(activate)(activation, out + first + y * line_step + x * cell_step, at_once * b->columns);
    }
}

/* Columns are dealt in whole panels, and the last block also has the part of one that is left. */
static int64_t column_at(const matmul_parameters *product, int64_t part) {
    int64_t panels = product->n / PANEL_COLUMNS;
    return part == product->column_blocks ? product->n
                                          : panels * part / product->column_blocks * PANEL_COLUMNS;
}

static void convolution_task(const void *context, int64_t task, int thread) {
    const kernel_job *job = context;
    const winograd_parameters *p = job->parameters;
    int64_t down = task / p->product.column_blocks;
    int64_t across = task % p->product.column_blocks;
    int64_t share = p->patches / p->product.row_blocks;
    int64_t longer = p->patches % p->product.row_blocks;
    float *zeros = (float *)job->io->workspace + thread * winograd_thread_floats(p);
    patch_block b = {p, job->io, down * share + min64(down, longer), share + (down < longer),
                     column_at(&p->product, across)};
    b.columns = column_at(&p->product, across + 1) - b.first_column;
    b.sums_step = round_up(b.columns, LANES);
    b.zeros = memset(zeros, 0, (size_t)p->channels * sizeof *zeros);
    b.inputs = zeros + round_up(p->channels, CACHE_LINE);
    b.sums = b.inputs + POINTS * p->inputs_size;
    for (int64_t patch = 0; patch < b.patches; patch++)
        load_patch(&b, patch);
    multiply_points(&b);
    for (int64_t patch = 0; patch < b.patches; patch++)
        store_patch(&b, patch);
}

static rush_status convolve(const void *parameters, const kernel_io *io) {
    const winograd_parameters *p = parameters;
    parallel_for(io->threads, p->product.row_blocks * p->product.column_blocks, convolution_task,
                 &(kernel_job){p, io});
    return RUSH_OK;
}

const winograd_kernels VARIANT(winograd) = {{"Winograd filters", transform_filters},
                                            {"Winograd convolution", convolve}};

#else
const winograd_kernels VARIANT(winograd) = {0};
#endif
