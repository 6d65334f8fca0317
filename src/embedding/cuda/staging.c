#include "embedding/cuda/staging.h"

#include <stdlib.h>
#include <string.h>

extern const char te_prepare_prelude[];

enum { UNPACK_PARCEL, FIND_MAXIMA, REPAIR_OFFSETS };
enum { LEAST_SPAN = 4 * BLOCK_THREADS };

/* Laid out as on the GPU, where the repaired offsets and the blocks' maxima follow. */
typedef struct description {
    uint64_t bad;
    gpu_run runs[];
} description;

/* With no pooling, a thread does not know its run until it knows its index, so all units are cut alike. */
static void cut_into_tasks(staged_batch *staged, gpu_run *runs) {
    gpu_batch *b = &staged->on_gpu;
    int32_t most = 0;
    for (gpu_run *run = runs; run < runs + b->run_count; run++) {
        most = (int32_t)max64(most, run->tasks_per_unit);
        if (!b->is_pooled) continue;
        run->first_task = b->task_count;
        /* So that a warp has one format. */
        b->task_count += round_up(run->bags * run->tasks_per_unit, WARP_THREADS);
    }
    if (b->is_pooled) return;
    for (gpu_run *run = runs; run < runs + b->run_count; run++)
        run->tasks_per_unit = most;
    b->task_count = b->index_count * most;
}

static rush_status describe_runs(staged_batch *staged, batch_pass pass, gpu_run *runs) {
    const bag_batch *batch = staged->given;
    const gpu_run **first_of_table = (const gpu_run **)calloc(batch->table_count, sizeof(const gpu_run *));
    if (!first_of_table) return out_of_memory();
    for (size_t i = 0; i < batch->run_count; i++) {
        const bag_run *run = &batch->runs[i];
        const gpu_run **first = &first_of_table[run->table.number];
        int32_t columns = pass == PASS_LOOKUP ? columns_to_pool(run->table.layout.coding) : VEC_COLUMNS;
        runs[i] = (gpu_run){run->table,
                            run->first_bag,
                            run->bags,
                            run->output,
                            .tasks_per_unit = (int32_t)ceil_div(run->table.width, columns),
                            .columns_per_task = columns,
                            .output_step = run->output_steps.row * dtype_size(run->output_dtype),
                            .first_key = *first ? (*first)->first_key : staged->key_count};
        if (*first) continue;
        *first = &runs[i];
        staged->key_count += (uint64_t)run->table.rows;
    }
    free((void *)first_of_table);
    cut_into_tasks(staged, runs);
    return RUSH_OK;
}

static rush_status load_kernels(int device, const te_cuda_module **loaded) {
    static te_cuda_modules modules;
    return te_cuda_load_once(&modules, device,
                             (const char *[]){te_cuda_types_prelude, te_threads_prelude, te_jobs_prelude,
                                              te_prepare_prelude, NULL},
                             (const char *[]){"unpack_parcel", "find_maxima", "repair_offsets", NULL},
                             loaded);
}

rush_status send_words(int device, const void *from, int64_t count, void *to) {
    const te_cuda_module *loaded = NULL;
    TRY(load_kernels(device, &loaded));
    for (int64_t sent = 0; sent < count; sent += PARCEL_WORDS) {
        parcel next = {0};
        int words = (int)min64(count - sent, PARCEL_WORDS);
        uint64_t *place = (uint64_t *)to + sent;
        memcpy(next.words, (const uint64_t *)from + sent, (size_t)words * sizeof(uint64_t));
        TRY(LAUNCH(device, loaded->kernels[UNPACK_PARCEL], words, &next, &words, &place));
    }
    return RUSH_OK;
}

rush_status repair_offsets_on_gpu(int device, const given_offsets *given, offsets_job job) {
    const te_cuda_module *loaded = NULL;
    TRY(load_kernels(device, &loaded));
    job.given = given->data;
    job.are_wide = given->dtype == RUSH_INT64;
    job.count = given->count;
    job.index_count = given->index_count;
    job.span = max64(ceil_div(job.count, BLOCK_THREADS), LEAST_SPAN);
    int64_t threads = max64(ceil_div(job.count, job.span), 1) * BLOCK_THREADS;
    TRY(LAUNCH(device, loaded->kernels[FIND_MAXIMA], threads - BLOCK_THREADS, &job));
    return LAUNCH(device, loaded->kernels[REPAIR_OFFSETS], threads, &job);
}

static rush_status send_batch(staged_batch *staged, const description *described, int64_t words) {
    int64_t all_words = words + staged->on_gpu.offset_count + BLOCK_THREADS;
    TRY(cuda_allocate(staged->device, all_words * (int64_t)sizeof(uint64_t), &staged->memory));
    description *sent = staged->memory;
    staged->on_gpu.runs = sent->runs;
    if (staged->given->runs->bounds == RUSH_BOUNDS_FATAL) staged->on_gpu.bad = &sent->bad;
    TRY(send_words(staged->device, described, words, staged->memory));
    int64_t *repaired = (int64_t *)staged->memory + words;
    staged->on_gpu.offsets = repaired;
    return repair_offsets_on_gpu(
        staged->device, &staged->given->offsets,
        (offsets_job){.repaired = repaired, repaired + staged->on_gpu.offset_count, staged->on_gpu.bad});
}

rush_status stage_batch(const bag_batch *batch, batch_pass pass, uint64_t *warnings, staged_batch *staged) {
    const bag_run *run = batch->runs;
    *staged = (staged_batch){batch,
                             batch->device.index,
                             {.indices = run->indices,
                              .weights = run->weights,
                              .run_count = (int64_t)batch->run_count,
                              .offset_count = batch->offsets.count,
                              .index_count = batch->offsets.index_count,
                              .column_step = run->output_steps.column * dtype_size(run->output_dtype),
                              .output_coding = output_coding_of(run),
                              .has_doubles = run->output_dtype == RUSH_FLOAT64,
                              .has_wide_indices = run->index_dtype == RUSH_INT64,
                              .is_pooled = run->pooling != RUSH_POOL_NONE,
                              .is_mean = run->pooling == RUSH_POOL_MEAN}};
    staged->on_gpu.bad = warnings;
    size_t bytes = sizeof(description) + batch->run_count * sizeof(gpu_run);
    description *described = calloc(1, bytes);
    if (!described) return out_of_memory();
    rush_status status = describe_runs(staged, pass, described->runs);
    if (status == RUSH_OK) status = send_batch(staged, described, (int64_t)(bytes / sizeof(uint64_t)));
    free(described);
    return status;
}
