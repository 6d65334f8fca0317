/* Convolution with one filter for each channel: lanes are channels, and several pixels share each weight. */
#include "kernels/typed/typed.h"

enum { PIXELS = 8 };

/* A short last group repeats its last pixel, and stores only the real ones. */
ALWAYS_INLINE void convolve_pixels(const matmul_parameters *p, const kernel_io *io, const int64_t *offsets,
                                   int64_t first_row, int64_t rows, int64_t channel, int64_t left) {
    const number *weights = (const number *)io->inputs[MATMUL_B] + channel;
    const number *bias = io->inputs[MATMUL_BIAS];
    const number *residual = io->inputs[MATMUL_RESIDUAL];
    const number *a[PIXELS];
    vec sums[PIXELS];
    UNROLL
    for (int r = 0; r < PIXELS; r++) {
        a[r] = (const number *)io->inputs[MATMUL_A] + offsets[min64(r, rows - 1)] + channel;
        sums[r] = bias ? v_load_upto(bias + channel, left) : splat(0);
    }
    for (int64_t line = 0, tap = 0; tap < p->taps.count; line++, tap += p->taps.sizes[0]) {
        int64_t start[MAX_NEST_OPERANDS] = {0};
        nest_locate(&p->taps, 1, line, start);
        for (int64_t i = 0, at = start[0]; i < p->taps.sizes[0]; i++, at += p->taps.strides[0][0]) {
            vec weight = v_load_upto(weights + (tap + i) * p->n, left);
            UNROLL
            for (int r = 0; r < PIXELS; r++)
                sums[r] = v_fma(v_load_upto(a[r] + at, left), weight, sums[r]);
        }
    }
    UNROLL
    for (int r = 0; r < PIXELS; r++) {
        if (r >= rows) break;
        int64_t at = (first_row + r) * p->n + channel;
        if (residual) sums[r] += v_load_upto(residual + at, left);
        v_store_upto((number *)io->outputs[0] + at, sums[r], left);
    }
}

static void depthwise_task(const void *context, int64_t task, int thread) {
    (void)thread;
    const kernel_job *job = context;
    const matmul_parameters *p = job->parameters;
    int64_t end = task_end(&p->blocks, task);
    for (int64_t row = task_begin(&p->blocks, task); row < end; row += PIXELS) {
        int64_t rows = min64(PIXELS, end - row);
        int64_t offsets[PIXELS];
        nest_list_offsets(&p->rows, row, rows, offsets);
        int64_t channel = 0;
        for (; channel + LANES <= p->n; channel += LANES)
            convolve_pixels(p, job->io, offsets, row, rows, channel, LANES);
        if (channel < p->n) convolve_pixels(p, job->io, offsets, row, rows, channel, p->n - channel);
        if (p->activation != FN_convert)
            VARIANT(activate)(p->activation, (number *)job->io->outputs[0] + row * p->n, rows * p->n);
    }
}

rush_status VARIANT(depthwise)(const void *parameters, const kernel_io *io) {
    const matmul_parameters *p = parameters;
    parallel_for(io->threads, p->blocks.tasks, depthwise_task, &(kernel_job){p, io});
    return RUSH_OK;
}
