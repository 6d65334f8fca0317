/* Lanes are output channels. A run of weights stays in registers and slides along a line of the input, so
 * each cell is loaded once for all the taps that meet it. Cells in the padding are skipped. */
#include "kernels/direct_convolution.h"

#include "kernels/typed/tile.h"

enum { PIXELS = DIRECT_PIXELS, WIDEST_RUN = 7, NEW_LINES = 2 };

/* Other types, and the portable build, take one tap at a time, which keeps their code small. */
#if defined(TYPE_F32) && (defined(X86) || defined(NEON))
#define SLIDES true
#else
#define SLIDES false
#endif

/* Up to PIXELS outputs that are evenly spaced along the last axis. */
typedef struct strip {
    const direct_parameters *p;
    const number *image, *weights, *bias, *residual;
    number *out;
    number floor; /* of the results: ReLU is applied in registers */
    int64_t pixels, out_step;
    int64_t channels;                  /* of a group */
    int64_t cell_step;                 /* between the cells that a single tap reads */
    int run_stride;                    /* of the outputs, in cells; 0 if taps go one at a time */
    const number *upcoming[NEW_LINES]; /* the next strip's cells that no earlier line of outputs has read */
    tap_run *lines, *runs;
    int64_t line_count, run_count;
} strip;

ALWAYS_INLINE vec load_cell(const number *cell, channel_mix kind, int member, int64_t left) {
    if (kind == MIX_DENSE) return splat(*cell);
    vec channels = v_load_upto(cell, left);
    if (kind != MIX_QUADS) return channels;
    vec members = {0};
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        members[lane] = channels[(lane / QUAD * QUAD + member) % LANES];
    return members;
}

/* What stays the same while one run of taps passes down the lines of a window. */
typedef struct pass {
    const number *image, *weights;
    int64_t cell_step, weight_step, left;
    unsigned inside;
    channel_mix kind;
    int width, stride;
    bool is_narrow; /* `left` is less than a vector */
} pass;

ALWAYS_INLINE void slide(vec sums[PIXELS], pass s, const number *cell, const number *weights, int member) {
    vec factors[WIDEST_RUN];
    UNROLL
    for (int k = 0; k < s.width; k++)
        factors[k] = s.kind == MIX_OVERLAP ? splat(1) : v_load_upto(weights + k * s.weight_step, s.left);
    _Pragma("GCC unroll 32") for (int i = 0; i < (PIXELS - 1) * s.stride + s.width; i++) {
        if (__builtin_expect(!(s.inside >> i & 1), 0)) continue;
        vec x = load_cell(cell, s.kind, member, s.left);
        cell += s.cell_step;
        UNROLL
        for (int k = 0; k < s.width; k++) {
            int pixel = (i - k) / s.stride;
            if (i >= k && (i - k) % s.stride == 0 && pixel < PIXELS)
                sums[pixel] = v_fma(x, factors[k], sums[pixel]);
        }
    }
}

ALWAYS_INLINE void slide_down(vec sums[PIXELS], const strip *w, pass s, int width, int stride) {
    s.width = width;
    s.stride = stride;
    s.cell_step = width == 1 ? w->cell_step : w->p->axes[2].step;
    int64_t n = w->channels;
    for (const tap_run *line = w->lines; line < w->lines + w->line_count; line++) {
        const number *cell = s.image + line->source;
        const number *weights = s.kind == MIX_OVERLAP ? NULL : s.weights + line->tap * s.weight_step;
        if (s.kind == MIX_QUADS) {
            UNROLL
            for (int member = 0; member < QUAD; member++)
                slide(sums, s, cell, weights + member * n, member);
        } else if (s.kind == MIX_DENSE) {
            for (int64_t d = w->p->depth; d > 0; d--, cell += w->p->depth_step, weights += n)
                slide(sums, s, cell, weights, 0);
        } else {
            slide(sums, s, cell, weights, 0);
        }
    }
}

/* The commonest width has the fewest multiply-adds for each test, so away from the edges it goes without. */
ALWAYS_INLINE void slide_three(vec sums[PIXELS], const strip *w, pass s, int stride) {
    unsigned all = (1U << ((PIXELS - 1) * stride + 3)) - 1;
    if (s.kind == MIX_QUADS || s.is_narrow || s.inside != all) {
        slide_down(sums, w, s, 3, stride);
        return;
    }
    s.inside = all;
    slide_down(sums, w, s, 3, stride);
}

ALWAYS_INLINE void add_run(vec sums[PIXELS], const strip *w, pass s, int width) {
    bool wide = s.kind != MIX_QUADS;
    if (!SLIDES || s.kind == MIX_OVERLAP || (s.is_narrow && s.kind != MIX_DENSE) || width == 1)
        slide_down(sums, w, s, 1, 1);
    else if (w->run_stride == 2 && wide && width == 5)
        slide_down(sums, w, s, 5, 2);
    else if (w->run_stride == 2)
        slide_three(sums, w, s, 2);
    else if (width == 3 || !wide)
        slide_three(sums, w, s, 1);
    else if (width == 4)
        slide_down(sums, w, s, 4, 1);
    else if (width == 5)
        slide_down(sums, w, s, 5, 1);
    else
        slide_down(sums, w, s, WIDEST_RUN, 1);
}

/* The widest run that add_run has for the next `taps` taps. */
static int run_width(const strip *w, int64_t taps) {
    if (w->run_stride == 0 || taps < 3) return 1;
    if (w->p->kind == MIX_QUADS || taps == 6) return 3;
    if (w->run_stride == 2) return taps < 5 ? 3 : 5;
    return (int)min64(taps, WIDEST_RUN);
}

/* For a residual, or for less than a vector, which goes lane by lane since masked stores are slow on AMD. */
static __attribute__((noinline)) void finish_slowly(const strip *w, const vec *sums, vec floor,
                                                    int64_t channel, int64_t left) {
    for (int64_t r = 0, at = channel; r < w->pixels; r++, at += w->out_step) {
        vec result = v_max(floor, w->residual ? sums[r] + v_load_upto(w->residual + at, left) : sums[r]);
        if (left >= LANES) v_store(w->out + at, result);
        UNROLL
        for (int lane = 0; lane < LANES - 1; lane++) {
            if (left >= LANES || lane >= left) break;
            w->out[at + lane] = result[lane];
        }
    }
}

ALWAYS_INLINE void finish(const strip *w, const vec sums[PIXELS], int64_t channel, int64_t left) {
    vec floor = splat(w->floor);
    if (left < LANES || w->residual) {
        /* A copy, so that the sums themselves need no address. */
        vec spilled[PIXELS];
        UNROLL
        for (int r = 0; r < PIXELS; r++)
            spilled[r] = sums[r];
        finish_slowly(w, spilled, floor, channel, left);
        return;
    }
    number *out = w->out + channel;
    int64_t pixels = w->pixels;
    int64_t step = w->out_step;
    UNROLL
    for (int r = 0; r < PIXELS; r++) {
        if (r < pixels) v_store(out + r * step, v_max(floor, sums[r]));
    }
}

ALWAYS_INLINE void convolve_vector(const strip *w, channel_mix kind, const number *image,
                                   const number *weights, int64_t channel, bool is_narrow) {
    const direct_parameters *p = w->p;
    int64_t left = is_narrow ? w->channels : LANES;
    if (is_narrow && left >= LANES) __builtin_unreachable();
    vec sums[PIXELS];
    vec bias = w->bias ? v_load_upto(w->bias + channel, left) : splat(0);
    UNROLL
    for (int r = 0; r < PIXELS; r++)
        sums[r] = bias;
    pass s = {.weight_step = p->depth * w->channels, .left = left, .kind = kind, .is_narrow = is_narrow};
    for (const tap_run *run = w->runs; run < w->runs + w->run_count; run++) {
        s.image = image + run->source;
        s.weights = kind == MIX_OVERLAP ? NULL : weights + run->tap * s.weight_step;
        s.inside = run->inside;
        add_run(sums, w, s, run->width);
    }
    finish(w, sums, channel, left);
}

static int64_t tap_count(const direct_parameters *p) {
    return p->axes[0].taps * p->axes[1].taps * p->axes[2].taps;
}

/* A strip reads its cells a few channels at a time, in an order that the hardware does not foresee. So with
 * each share of the channels, it fetches the same share of the next strip's cells, in the order of memory. */
ALWAYS_INLINE void prefetch_share(const strip *w, int64_t channel, int64_t channels) {
    int64_t cells = (int64_t)PIXELS * (w->run_stride == 2 ? 2 : 1);
    for (int line = 0; line < NEW_LINES && w->upcoming[line]; line++) {
        for (int64_t i = 0; i < channels * cells; i += CACHE_LINE / (int64_t)sizeof(number))
            __builtin_prefetch(w->upcoming[line] + channel * cells + i);
    }
}

/* A group's last vector overlaps the one before it, so only a group narrower than a vector needs masks. */
ALWAYS_INLINE void convolve_channels(const strip *w, channel_mix kind) {
    const direct_parameters *p = w->p;
    int64_t width = w->channels;
    for (int64_t group = 0; group < p->groups; group++) {
        const number *image = w->image + group * p->group_step;
        const number *weights =
            kind == MIX_OVERLAP ? image : w->weights + group * tap_count(p) * p->depth * width;
        if (kind == MIX_DENSE) prefetch_share(w, group * p->depth, p->depth);
        if (kind != MIX_QUADS && width < LANES) {
            convolve_vector(w, kind, image, weights, group * width, true);
            continue;
        }
        for (int64_t next = 0; next < width; next += LANES) {
            int64_t at = min64(next, width - LANES);
            if (kind == MIX_DEPTHWISE || kind == MIX_QUADS) prefetch_share(w, at, LANES);
            convolve_vector(w, kind, kind == MIX_DENSE ? image : image + at, weights + at, group * width + at,
                            false);
        }
    }
}

static __attribute__((noinline)) void convolve_strip(const strip *w) {
    if (w->p->kind == MIX_DEPTHWISE)
        convolve_channels(w, MIX_DEPTHWISE);
    else if (w->p->kind == MIX_DENSE)
        convolve_channels(w, MIX_DENSE);
    else if (BY_WIDTH(true, false) && w->p->kind == MIX_QUADS)
        convolve_channels(w, MIX_QUADS);
    else
        convolve_channels(w, MIX_OVERLAP);
}

/* The cell that an output reads through a tap, perhaps outside the input. False if it falls between cells. */
ALWAYS_INLINE bool find_cell(const filter_axis *axis, bool transposed, int64_t output, int64_t tap,
                             int64_t *cell) {
    if (!transposed) {
        *cell = output * axis->stride - axis->padding + tap * axis->dilation;
        return true;
    }
    int64_t spread = output + axis->padding - tap * axis->dilation;
    *cell = spread / axis->stride;
    return spread % axis->stride == 0;
}

static void list_lines(strip *w, int64_t plane, int64_t row) {
    const direct_parameters *p = w->p;
    const filter_axis *axes = p->axes;
    w->line_count = 0;
    for (int64_t i = 0, z = 0; i < axes[0].taps; i++) {
        if (!find_cell(&axes[0], p->transposed, plane, i, &z) || z < 0 || z >= axes[0].size) continue;
        for (int64_t j = 0, y = 0; j < axes[1].taps; j++) {
            if (!find_cell(&axes[1], p->transposed, row, j, &y) || y < 0 || y >= axes[1].size) continue;
            int64_t tap = (i * axes[1].taps + j) * axes[2].taps;
            w->lines[w->line_count++] =
                (tap_run){z * axes[0].step + y * axes[1].step + tap * p->tap_step, tap};
        }
    }
}

/* A sliding run reads every cell under it. A single tap reads one cell for each output. */
static int64_t cell_spacing(const strip *w, int width) {
    return w->p->transposed || width > 1 ? 1 : w->p->axes[2].stride;
}

static void list_runs(strip *w, int64_t column) {
    const filter_axis *axis = &w->p->axes[2];
    w->run_count = 0;
    int width = 1;
    for (int64_t tap = 0, x = 0; tap < axis->taps; tap += width) {
        width = run_width(w, axis->taps - tap);
        if (!find_cell(axis, w->p->transposed, column, tap, &x)) continue;
        int64_t spacing = cell_spacing(w, width);
        int64_t cells = width > 1 ? (w->pixels - 1) * w->run_stride + width : w->pixels;
        int64_t first = x < 0 ? ceil_div(-x, spacing) : 0;
        if (x + (cells - 1) * spacing >= axis->size) cells = ceil_div(max64(axis->size - x, 0), spacing);
        if (first >= cells) continue;
        w->runs[w->run_count++] = (tap_run){(x + first * spacing) * axis->step + tap * w->p->tap_step, tap,
                                            (1U << cells) - (1U << first), width};
    }
}

static void find_upcoming(strip *w) {
    const direct_parameters *p = w->p;
    bool is_of_use = !p->transposed && w->run_count > 0 && p->axes[2].stride <= 2 && p->depth_step <= 1;
    for (int line = 0; line < NEW_LINES; line++) {
        w->upcoming[line] = is_of_use && line < min64(p->axes[1].stride, w->line_count)
                                ? w->image + w->lines[w->line_count - 1 - line].source +
                                      w->runs[w->run_count - 1].source + PIXELS * w->cell_step
                                : NULL;
    }
}

/* Part of a line of outputs. The pointers are to the line's start. */
typedef struct segment {
    number *out;
    const number *residual;
    int64_t begin, end;
} segment;

static void convolve_by_strips(strip *w, const segment *s) {
    const direct_parameters *p = w->p;
    int64_t row_step = p->product.c_row_step;
    /* Outputs of a transposed convolution that are a stride apart use the same taps, on adjacent cells. */
    int64_t phases = p->transposed ? min64(p->axes[2].stride, s->end - s->begin) : 1;
    w->out_step = phases * row_step;
    for (int64_t first = s->begin; first < s->end; first += phases * PIXELS) {
        for (int64_t column = first; column < min64(first + phases, s->end); column++) {
            w->pixels = column + (PIXELS - 1) * phases < s->end ? PIXELS : ceil_div(s->end - column, phases);
            w->out = s->out + column * row_step;
            w->residual = s->residual ? s->residual + column * row_step : NULL;
            list_runs(w, column);
            find_upcoming(w);
            convolve_strip(w);
        }
    }
}

/* Adds one tap's products of `cells` adjacent cells to the outputs that they reach. `t` has the steps. */
static void multiply_tap(const strip *w, tile *t, const number *a, number *out, int64_t tap, int64_t cells) {
    const direct_parameters *p = w->p;
    int64_t group_size = round_up(tap_count(p) * w->channels, PANEL_COLUMNS) * p->depth;
    t->prefetch_step = ceil_div(PANEL_COLUMNS * (int64_t)sizeof(number), ceil_div(cells, TILE_ROWS));
    for (int64_t group = 0; group < p->groups; group++) {
        for (int64_t done = 0, columns = 0; done < w->channels; done += columns) {
            int64_t column = tap * w->channels + done;
            int64_t within = column % PANEL_COLUMNS;
            columns = min64(PANEL_COLUMNS - within, w->channels - done);
            t->b = w->weights + group * group_size + (column - within) * p->depth + within;
            t->prefetch = (const char *)(t->b + PANEL_COLUMNS * p->depth);
            for (int64_t row = 0, rows = 0; row < cells; row += rows) {
                rows = rows_in_tile(cells - row);
                t->a = a + group * p->group_step + row * p->axes[2].step;
                t->start = t->c = out + row * t->c_step + group * w->channels + done;
                VARIANT(tiles)[rows - 1][columns / LANES - 1](t);
                t->prefetch += p->depth * t->prefetch_step;
            }
        }
    }
}

/* The segment starts as its bias and residual, and stays in cache while each tap adds to it. */
static void convolve_by_tiles(const strip *w, const segment *s) {
    const filter_axis *axis = &w->p->axes[2];
    int64_t row_step = w->p->product.c_row_step;
    int64_t n = w->p->product.n;
    for (int64_t at = s->begin * row_step; at < s->end * row_step; at += row_step) {
        for (int64_t j = 0; j < n; j += LANES) {
            vec bias = w->bias ? v_load(w->bias + j) : splat(0);
            v_store(s->out + at + j, s->residual ? bias + v_load(s->residual + at + j) : bias);
        }
    }
    int64_t row_offsets[TILE_ROWS];
    for (int r = 0; r < TILE_ROWS; r++)
        row_offsets[r] = r * axis->step;
    depth_run run = {0, w->p->depth};
    tile t = {.row_offsets = row_offsets, .runs = &run, .run_count = 1, .a_step = 1};
    t.start_step = t.c_step = min64(axis->stride, axis->output_size) * row_step;
    for (const tap_run *line = w->lines; line < w->lines + w->line_count; line++) {
        for (int64_t tap = 0; tap < axis->taps; tap++) {
            int64_t shift = tap * axis->dilation - axis->padding;
            int64_t first = ceil_div(max64(s->begin - shift, 0), axis->stride);
            int64_t end = min64(ceil_div(max64(s->end - shift, 0), axis->stride), axis->size);
            if (first < end)
                multiply_tap(w, &t, w->image + line->source + first * axis->step,
                             s->out + (first * axis->stride + shift) * row_step, line->tap + tap,
                             end - first);
        }
    }
}

static void convolve_segment(strip *w, const kernel_io *io, int64_t index) {
    const direct_parameters *p = w->p;
    const filter_axis *axes = p->axes;
    int64_t row_step = p->product.c_row_step;
    int64_t segments = ceil_div(axes[2].output_size, p->segment_pixels);
    int64_t line = index / segments;
    int64_t plane = line / axes[1].output_size;
    int64_t line_start = line * axes[2].output_size * row_step;
    const number *residual = io->inputs[MATMUL_RESIDUAL];
    segment s = {(number *)io->outputs[0] + line_start, residual ? residual + line_start : NULL,
                 index % segments * p->segment_pixels};
    s.end = min64(s.begin + p->segment_pixels, axes[2].output_size);
    w->image = (const number *)io->inputs[MATMUL_A] + plane / axes[0].output_size * p->image_step;
    list_lines(w, plane % axes[0].output_size, line % axes[1].output_size);
    if (p->kind == MIX_TILES)
        convolve_by_tiles(w, &s);
    else
        convolve_by_strips(w, &s);

    pointwise_function activation = p->product.activation;
    if (activation == FN_convert || (activation == FN_relu && p->kind != MIX_TILES)) return;
    int64_t at_once = row_step == p->product.n ? s.end - s.begin : 1;
    for (int64_t column = s.begin; column < s.end; column += at_once) {
        VARIANT(activate)(activation, s.out + column * row_step, at_once * p->product.n);
    }
}

static void convolution_task(const void *context, int64_t task, int thread) {
    const kernel_job *job = context;
    const direct_parameters *p = job->parameters;
    const filter_axis *last = &p->axes[2];
    strip w = {p, .weights = job->io->inputs[MATMUL_B], .bias = job->io->inputs[MATMUL_BIAS]};
    w.lines = (tap_run *)((char *)job->io->workspace + thread * direct_workspace(p));
    w.channels = p->product.n / p->groups;
    w.floor = p->product.activation == FN_relu ? 0 : LOWEST;
    w.runs = w.lines + p->axes[0].taps * p->axes[1].taps;
    bool slides = SLIDES && !p->transposed && (w.channels >= LANES || p->kind == MIX_DENSE);
    if (slides && last->dilation == 1 && last->stride <= 2) w.run_stride = (int)last->stride;
    w.cell_step = min64(cell_spacing(&w, 1), last->size) * last->step;
    for (int64_t i = task_begin(&p->product.blocks, task); i < task_end(&p->product.blocks, task); i++)
        convolve_segment(&w, job->io, i);
}

static rush_status convolve(const void *parameters, const kernel_io *io) {
    const direct_parameters *p = parameters;
    parallel_for(io->threads, p->product.blocks.tasks, convolution_task, &(kernel_job){p, io});
    return RUSH_OK;
}

const kernel VARIANT(direct_convolution) = {"direct convolution", convolve};
