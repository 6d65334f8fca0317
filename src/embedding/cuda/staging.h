/* Putting a batch's description on a GPU, for either pass. */
#ifndef RUSH_EMBEDDING_CUDA_STAGING_H
#define RUSH_EMBEDDING_CUDA_STAGING_H

#include "embedding/cuda/jobs.h"
#include "embedding/runs.h"
#include "gpu/launch.h"

extern const char te_jobs_prelude[], te_rows_prelude[], te_pooling_prelude[];

/* What the source of each pass starts with. */
#define PASS_PRELUDES \
    te_cuda_types_prelude, te_threads_prelude, te_jobs_prelude, te_half_prelude, te_rows_prelude

static inline row_coding output_coding_of(const bag_run *run) {
    return run->output_dtype == RUSH_FLOAT16    ? CODING_FP16
           : run->output_dtype == RUSH_BFLOAT16 ? CODING_BF16
                                                : CODING_FP32;
}

/* Whether the table has whole rows of float32 that are read 16 aligned bytes at a time, with no remap. */
static inline bool is_plain(const table_view *table) {
    return table->layout.coding == CODING_FP32 && !table->remap && table->rows > 0 &&
           table->width % VEC_COLUMNS == 0 &&
           ((uintptr_t)table->data | (uintptr_t)table->row_step) % (VEC_COLUMNS * sizeof(float)) == 0;
}

/* Sends 8-byte words as kernels' parameters, since a copy from the host's memory would wait for the stream.
 */
RUSH_MUST_USE rush_status send_words(int device, const void *from, int64_t count, void *to);

/* Queues what check_offsets does. `job` has its outputs and rules, and `given` gives the rest. */
RUSH_MUST_USE rush_status repair_offsets_on_gpu(int device, const given_offsets *given, offsets_job job);

typedef enum batch_pass { PASS_LOOKUP, PASS_BACKWARD } batch_pass;

typedef struct staged_batch {
    const bag_batch *given;
    int device;
    gpu_batch on_gpu;
    uint64_t key_count; /* the rows of the tables that the runs name */
    void *memory;
} staged_batch;

/* Queues the work, and does not wait. `warnings` is NULL, or a count on the GPU for bad offsets and indices
 * to be added to. The caller frees `staged->memory` with cuda_free, even on failure. */
RUSH_MUST_USE rush_status stage_batch(const bag_batch *batch, batch_pass pass, uint64_t *warnings,
                                      staged_batch *staged);

/* Under RUSH_BOUNDS_FATAL, waits, and refuses what the kernels so far have found, in the CPU's words. */
RUSH_MUST_USE rush_status refuse_bad_input(const staged_batch *staged);

#endif
