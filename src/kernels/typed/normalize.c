/* Softmax and layer norm, a row at a time. */
#include "kernels/typed/fold.h"

/* Longer rows are summed in chunks, which keeps the rounding error from growing with the length. */
#define CHUNK 4096

typedef void row_function(const row_parameters *p, const kernel_io *io, number *out, const number *x);

typedef struct row_job {
    const row_parameters *p;
    const kernel_io *io;
    row_function *function;
    task_split split;
} row_job;

ALWAYS_INLINE double sum_row(reduction kind, const number *x, int64_t count, number center) {
    double total = 0;
    for (int64_t i = 0; i < count; i += CHUNK)
        total += fold(kind, x + i, min64(CHUNK, count - i), center);
    return total;
}

static void softmax_row(const row_parameters *p, const kernel_io *io, number *out, const number *x) {
    (void)io;
    int64_t count = p->length;
    number peak = fold(REDUCE_MAX, x, count, 0);
    for (int64_t i = 0; i < count; i += LANES)
        v_store_upto(out + i, v_exp_nonpositive(v_load_upto(x + i, count - i) - peak), count - i);
    double total = sum_row(REDUCE_SUM, out, count, 0);
    number factor = (number)(p->logarithm ? log(total) : 1 / total);
    for (int64_t i = 0; i < count; i += LANES) {
        int64_t left = count - i;
        vec y = p->logarithm ? v_load_upto(x + i, left) - peak - factor : v_load_upto(out + i, left) * factor;
        v_store_upto(out + i, y, left);
    }
}

static void layer_norm_row(const row_parameters *p, const kernel_io *io, number *out, const number *x) {
    const number *weight = io->inputs[1];
    const number *bias = io->inputs[2];
    int64_t count = p->length;
    number mean = (number)(sum_row(REDUCE_SUM, x, count, 0) / (double)count);
    number scale = (number)(1 / sqrt(sum_row(REDUCE_SQUARES, x, count, mean) / (double)count + p->epsilon));
    for (int64_t i = 0; i < count; i += LANES) {
        int64_t left = count - i;
        vec y = (v_load_upto(x + i, left) - mean) * scale;
        y = v_fma(y, weight ? v_load_upto(weight + i, left) : splat(1),
                  bias ? v_load_upto(bias + i, left) : splat(0));
        v_store_upto(out + i, y, left);
    }
}

static void row_task(const void *context, int64_t task, int thread) {
    (void)thread;
    const row_job *job = context;
    for (int64_t row = task_begin(&job->split, task); row < task_end(&job->split, task); row++) {
        job->function(job->p, job->io, (number *)job->io->outputs[0] + row * job->p->length,
                      (const number *)job->io->inputs[0] + row * job->p->length);
    }
}

static rush_status for_each_row(const row_parameters *p, const kernel_io *io, row_function *function) {
    row_job job = {p, io, function, split_into_tasks(p->rows, 3 * p->length + 64)};
    parallel_for(io->threads, job.split.tasks, row_task, &job);
    return RUSH_OK;
}

rush_status VARIANT(softmax)(const void *parameters, const kernel_io *io) {
    return for_each_row(parameters, io, softmax_row);
}

rush_status VARIANT(layer_norm)(const void *parameters, const kernel_io *io) {
    return for_each_row(parameters, io, layer_norm_row);
}
