/* A batch as both devices take it: raw pointers, already validated but for the indices and offsets. */
#ifndef RUSH_EMBEDDING_RUNS_H
#define RUSH_EMBEDDING_RUNS_H

#include "embedding/step_rule.h"
#include "embedding/table_view.h"
#include "kernels/movement.h"

#include <rushlight/embedding.h>

/* Describes `rows` as rush_table has it, with no pointers and no remap. */
RUSH_MUST_USE rush_status describe_table(const tensor *rows, rush_row_format format, int64_t width,
                                         table_view *table);

/* Consecutive bags of one feature, whose outputs are evenly spaced. */
typedef struct bag_run {
    table_view table;
    int32_t feature;      /* for messages; -1 where there are no features */
    int64_t first_sample; /* likewise: the first bag, among the feature's */
    rush_pooling pooling;
    rush_bounds bounds;
    rush_dtype index_dtype, output_dtype;
    bool has_padding; /* only in an operator's lookup: that row is skipped, and does not count in a mean */
    int64_t padding_row;
    const void *indices; /* the whole batch's, as are `weights`, which may be NULL */
    const float *weights;
    /* Only in a model's lookup on the CPU: unless 0, the indices lie in lines of this many, a step apart. */
    int64_t index_line, index_line_step;
    int64_t first_bag, bags; /* among the batch's offsets */
    const int64_t *offsets;  /* the whole batch's, once checked */
    /* The first bag's output, or in a backward pass its gradient. With no pooling it is that of the batch's
     * first index. Only a gradient's columns may be apart. */
    char *output;
    steps output_steps;
    int64_t first_task; /* the lookup's own */
} bag_run;

/* The caller's offsets. */
typedef struct given_offsets {
    const void *data;
    rush_dtype dtype;
    int64_t count, index_count;
    const bag_run *runs; /* for messages: those that cover the bags; or NULL */
} given_offsets;

typedef struct bag_batch {
    rush_device device;
    int threads;
    given_offsets offsets;
    bag_run *runs; /* at least one, in the order of their bags, with `offsets` unset */
    size_t run_count, table_count;
} bag_batch;

/* Copies the offsets, so that they never decrease or leave the indices. `bad` gains the number that had to
 * change; under RUSH_BOUNDS_FATAL the first of those is refused. */
RUSH_MUST_USE rush_status check_offsets(const given_offsets *given, rush_bounds bounds, int64_t *checked,
                                        int64_t *bad);

/* Likewise counts or refuses a run's bad indices. It is slow, and for when a kernel has met one. */
RUSH_MUST_USE rush_status find_bad_indices(const bag_run *run, int64_t *bad);

/* On the CPU. The runs need have nothing in common, but their offsets are checked. `bad` gains the bad
 * indices of those under RUSH_BOUNDS_WARNING. With no pooling, only the rows of indices that are in a bag are
 * written. */
RUSH_MUST_USE rush_status pool_runs(bag_run *runs, size_t count, int threads, int64_t *bad);

/* With no pooling, the indices before the first bag and after the last have rows too. */
void zero_rows_of_no_bag(const bag_batch *batch, const int64_t *offsets);

/* What a handle keeps from call to call. Start from {0}. */
typedef struct batch_memory {
    _Atomic int64_t warnings;
    void *scratch; /* of the CPU's backward pass */
    int64_t scratch_bytes;
    tensor *gpu_warnings; /* in place of `warnings`, on a GPU under RUSH_BOUNDS_WARNING */
} batch_memory;

/* A lookup writes the whole output, with zeros for indices that are in no bag. A backward pass changes
 * nothing if it fails; `weights_gradient` is NULL, or gets a number for every index. */

RUSH_MUST_USE rush_status lookup_on_cpu(const bag_batch *batch, batch_memory *memory);
RUSH_MUST_USE rush_status backward_on_cpu(const bag_batch *batch, const step_rule *rule,
                                          float *weights_gradient, batch_memory *memory);

/* These wait for the stream only under RUSH_BOUNDS_FATAL. */
RUSH_MUST_USE rush_status lookup_on_gpu(const bag_batch *batch, batch_memory *memory);
RUSH_MUST_USE rush_status backward_on_gpu(const bag_batch *batch, const step_rule *rule,
                                          float *weights_gradient);

/* Both wait for the current stream. Once the count is started, any stream may add to it. */
RUSH_MUST_USE rush_status start_gpu_warnings(rush_device device, batch_memory *memory);
RUSH_MUST_USE rush_status read_gpu_warnings(const batch_memory *memory, int64_t *count);

#endif
