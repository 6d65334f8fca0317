/* Splitting a batch among shards, and rearranging their rows, on a GPU. */
#include "embedding/cuda/staging.h"
#include "embedding/sharding/router.h"
#include "gpu/scan.h"

extern const char te_routing_prelude[];

enum { MEASURE_BAGS, COUNT_ROUTES, DEAL_BAGS, MOVE_NUMBERS };

static rush_status load_kernels(int device, const te_cuda_module **loaded) {
    static te_cuda_modules modules;
    return te_cuda_load_once(
        &modules, device,
        (const char *[]){te_cuda_types_prelude, te_threads_prelude, te_routing_prelude, NULL},
        (const char *[]){"measure_bags", "count_routes", "deal_bags", "move_numbers", NULL}, loaded);
}

/* NULL after a failure, which the scratch keeps. */
static void *uploaded(gpu_scratch *scratch, const void *items, int64_t count, size_t size) {
    void *copy = scratch_array(scratch, count, size);
    if (copy)
        scratch->status =
            send_words(scratch->device, items, count * (int64_t)(size / sizeof(uint64_t)), copy);
    return copy;
}

static rush_status split_staged(const bag_batch *batch, split_job job, rush_split *split,
                                gpu_scratch *scratch, staged_batch *staged) {
    int device = scratch->device;
    const te_cuda_module *loaded = NULL;
    TRY(load_kernels(device, &loaded));
    job.features = uploaded(scratch, job.features, job.feature_count, sizeof *job.features);
    job.routes = uploaded(scratch, job.routes, job.route_count, sizeof *job.routes);
    int64_t *counts = scratch_array(scratch, job.route_count + 1, sizeof *counts); /* and then the warnings */
    TRY(scratch->status);
    uint64_t *warnings = (uint64_t *)counts + job.route_count;
    TRY(cuda_fill(device, warnings, 0, sizeof *warnings));
    TRY(stage_batch(batch, PASS_LOOKUP, batch->runs->bounds == RUSH_BOUNDS_WARNING ? warnings : NULL,
                    staged));
    job.offsets = staged->on_gpu.offsets;
    TRY(cuda_fill(device, job.lengths, 0, job.route_count * job.batch * (int64_t)sizeof *job.lengths));
    TRY(LAUNCH(device, loaded->kernels[MEASURE_BAGS], job.feature_count * job.batch, &job,
               &staged->on_gpu.bad));
    job.ends = queue_running_sums(scratch, job.lengths, RUSH_INT32, job.route_count * job.batch);
    TRY(scratch->status);
    TRY(LAUNCH(device, loaded->kernels[COUNT_ROUTES], job.route_count, &job, &counts));
    TRY(refuse_bad_input(staged));
    TRY(read_back(device, split->counts, counts, (size_t)job.route_count * sizeof *counts));
    TRY(read_back(device, &split->parts.warnings, warnings, sizeof *warnings));
    TRY(make_room_to_deal(split, &job));
    return LAUNCH(device, loaded->kernels[DEAL_BAGS], job.feature_count * job.batch, &job);
}

rush_status split_on_gpu(const bag_batch *batch, split_job job, rush_split *split) {
    gpu_scratch scratch = {batch->device.index};
    staged_batch staged = {0};
    rush_status status = split_staged(batch, job, split, &scratch, &staged);
    cuda_free(scratch.device, staged.memory);
    scratch_free(&scratch);
    return status;
}

/* Combining takes a launch for each rank, which orders the sums with no atomics. */
static rush_status launch_moves(const rush_router *router, bool spreads, move_job job, gpu_scratch *scratch) {
    const te_cuda_module *loaded = NULL;
    const wire_block *blocks = job.blocks;
    int64_t count = (int64_t)router->route_count;
    TRY(load_kernels(scratch->device, &loaded));
    job.blocks = uploaded(scratch, blocks, count + 1, sizeof *blocks);
    TRY(scratch->status);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               (spreads || router->routes[end].shard->rank == router->routes[first].shard->rank))
            end++;
        TRY(LAUNCH(scratch->device, loaded->kernels[MOVE_NUMBERS], blocks[end].start - blocks[first].start,
                   &job, &first, &end, &spreads));
    }
    return RUSH_OK;
}

rush_status move_on_gpu(const rush_router *router, move_direction direction, move_job job) {
    gpu_scratch scratch = {router->whole->device.index};
    rush_status status = launch_moves(router, direction == SPREAD, job, &scratch);
    scratch_free(&scratch);
    return status;
}
