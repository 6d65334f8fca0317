/* Pooling over fixed or adaptive windows, with channels in the lanes. */
#include "kernels/typed/fold.h"

/* The cells of one axis that a window covers. */
typedef struct span {
    int64_t first, count, gap;
} span;

typedef struct window {
    const number *corner;
    span rows, columns;
    int64_t row_step, column_step;
} window;

typedef struct pool_job {
    const pool_parameters *p;
    const kernel_io *io;
    task_split split;
} pool_job;

static span span_at(const pool_axis *axis, int64_t cell) {
    if (axis->window == 0) {
        int64_t first = cell * axis->size / axis->output_size;
        return (span){first, ceil_div((cell + 1) * axis->size, axis->output_size) - first, 1};
    }
    int64_t first = cell * axis->stride - axis->padding;
    if (first >= 0 && first + (axis->window - 1) * axis->dilation < axis->size)
        return (span){first, axis->window, axis->dilation};
    int64_t end = min64(first + (axis->window - 1) * axis->dilation + 1, axis->size);
    if (first < 0) first += round_up(-first, axis->dilation);
    return (span){first, ceil_div(max64(end - first, 0), axis->dilation), axis->dilation};
}

/* Pools `vectors` adjacent vectors of channels, of which the last may be short. */
ALWAYS_INLINE void pool_channels(reduction kind, const window *w, number *out, int64_t channel, int vectors,
                                 int64_t left) {
    vec totals[CHAINS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        totals[v] = identity_of(kind);
    for (int64_t r = 0; r < w->rows.count; r++) {
        for (int64_t c = 0; c < w->columns.count; c++) {
            const number *x = w->corner + r * w->row_step + c * w->column_step + channel;
            UNROLL
            for (int v = 0; v < vectors; v++)
                totals[v] = combine(kind, totals[v], v_load_upto(x + v * LANES, left));
        }
    }
    UNROLL
    for (int v = 0; v < vectors; v++) {
        if (kind == REDUCE_SUM) totals[v] /= (number)(w->rows.count * w->columns.count);
        v_store_upto(out + channel + v * LANES, totals[v], left);
    }
}

ALWAYS_INLINE void pool_window(reduction kind, const window *w, number *out, int64_t channels) {
    int64_t channel = 0;
    for (; channel + CHAINS * LANES <= channels; channel += CHAINS * LANES)
        pool_channels(kind, w, out, channel, CHAINS, LANES);
    for (; channel < channels; channel += LANES)
        pool_channels(kind, w, out, channel, 1, channels - channel);
}

/* The first maximum wins a tie, and the last NaN wins over all. */
static void locate_maxima(const pool_parameters *p, const window *w, number *out, int64_t *indices) {
    for (int64_t channel = 0; channel < p->channels; channel += LANES) {
        int64_t left = p->channels - channel;
        vec best = splat(LOWEST);
        ivec best_row = {0};
        ivec best_column = {0};
        for (lane_int r = 0; r < w->rows.count; r++) {
            for (lane_int c = 0; c < w->columns.count; c++) {
                vec x = v_load_upto(w->corner + r * w->row_step + c * w->column_step + channel, left);
                ivec wins = (x > best) | v_is_nan(x);
                best = v_select(wins, x, best);
                best_row = (wins & r) | (~wins & best_row);
                best_column = (wins & c) | (~wins & best_column);
            }
        }
        v_store_upto(out + channel, best, left);
        for (int64_t lane = 0; lane < min64(left, LANES); lane++) {
            indices[channel + lane] = (w->rows.first + best_row[lane] * w->rows.gap) * p->width.size +
                                      w->columns.first + best_column[lane] * w->columns.gap;
        }
    }
}

static void pool_task(const void *context, int64_t task, int thread) {
    (void)thread;
    const pool_job *job = context;
    const pool_parameters *p = job->p;
    for (int64_t line = task_begin(&job->split, task); line < task_end(&job->split, task); line++) {
        const number *image =
            (const number *)job->io->inputs[0] + line / p->height.output_size * p->batch_step;
        window w = {.rows = span_at(&p->height, line % p->height.output_size)};
        w.row_step = w.rows.gap * p->height.step;
        for (int64_t cell = 0; cell < p->width.output_size; cell++) {
            w.columns = span_at(&p->width, cell);
            w.column_step = w.columns.gap * p->width.step;
            w.corner = image + w.rows.first * p->height.step + w.columns.first * p->width.step;
            int64_t at = (line * p->width.output_size + cell) * p->channels;
            number *out = (number *)job->io->outputs[0] + at;
            if (p->average)
                pool_window(REDUCE_SUM, &w, out, p->channels);
            else if (job->io->outputs[1])
                locate_maxima(p, &w, out, (int64_t *)job->io->outputs[1] + at);
            else
                pool_window(REDUCE_MAX, &w, out, p->channels);
        }
    }
}

rush_status VARIANT(pool)(const void *parameters, const kernel_io *io) {
    const pool_parameters *p = parameters;
    int64_t line_cost = ceil_div(p->height.size, p->height.output_size) * p->width.size * p->channels;
    pool_job job = {p, io, split_into_tasks(p->batch * p->height.output_size, line_cost)};
    parallel_for(io->threads, job.split.tasks, pool_task, &job);
    return RUSH_OK;
}
