/* Dealing a batch's indices among routes: one pass measures each bag, and after a running sum one fills them.
 */
#include "base/thread_pool.h"
#include "embedding/sharding/router.h"

#include <stdlib.h>
#include <string.h>

enum { INDICES_PER_THREAD = 1 << 15 };

typedef struct cpu_split {
    split_job job;
    _Atomic int64_t *bad;
} cpu_split;

static void measure_task(const void *context, int64_t feature, int thread) {
    (void)thread;
    const cpu_split s = *(const cpu_split *)context; /* which the stores cannot change */
    int64_t bad = 0;
    for (int64_t bag = 0; bag < s.job.batch; bag++)
        bad += measure_bag(&s.job, feature, bag);
    if (bad) atomic_fetch_add(s.bad, bad);
}

static void deal_task(const void *context, int64_t feature, int thread) {
    (void)thread;
    const split_job job = *(const split_job *)context; /* likewise */
    for (int64_t bag = 0; bag < job.batch; bag++)
        deal_bag(&job, feature, bag);
}

static rush_status make_vector(const rush_router *router, rush_dtype dtype, int64_t count, tensor **made,
                               void **data) {
    TRY(rush_tensor_empty(dtype, 1, &count, NULL, router->whole->device, made));
    return rush_tensor_mutable_data(*made, data);
}

rush_status make_room_to_deal(rush_split *split, split_job *job) {
    const rush_router *router = split->router;
    int64_t total = 0;
    for (size_t r = 0; r < router->route_count; r++)
        total += split->counts[r];
    TRY(make_vector(router, job->sends_wide_indices ? RUSH_INT64 : RUSH_INT32, total, &split->parts.indices,
                    &job->sent_indices));
    if (split->has_weights)
        TRY(make_vector(router, RUSH_FLOAT32, total, &split->parts.weights, (void **)&job->sent_weights));
    if (split->has_weights || router->whole->pooling == RUSH_POOL_NONE)
        TRY(make_vector(router, RUSH_INT32, total, &split->positions, (void **)&job->positions));
    return RUSH_OK;
}

static rush_status split_on_cpu(const bag_batch *batch, split_job job, rush_split *split, arena *lists) {
    rush_bounds bounds = batch->runs->bounds;
    int64_t *offsets = ARENA_NEW(lists, int64_t, (size_t)batch->offsets.count);
    job.ends = ARENA_NEW(lists, int64_t, (size_t)(job.route_count * job.batch));
    if (!offsets || !job.ends) return RUSH_OUT_OF_MEMORY;
    TRY(check_offsets(&batch->offsets, bounds, offsets, &split->parts.warnings));
    job.offsets = offsets;
    memset(job.lengths, 0, (size_t)(job.route_count * job.batch) * sizeof *job.lengths);

    _Atomic int64_t bad = 0;
    int threads = (int)min64(batch->threads, 1 + split->index_count / INDICES_PER_THREAD);
    parallel_for(threads, job.feature_count, measure_task, &(cpu_split){job, &bad});
    for (size_t i = 0; i < batch->run_count && bad > 0; i++) {
        batch->runs[i].offsets = offsets;
        TRY(find_bad_indices(&batch->runs[i], &split->parts.warnings));
    }

    int64_t total = 0;
    for (int64_t r = 0; r < job.route_count; r++) {
        int64_t before = total;
        for (int64_t i = r * job.batch; i < (r + 1) * job.batch; i++)
            job.ends[i] = total += job.lengths[i];
        split->counts[r] = total - before;
    }
    TRY(make_room_to_deal(split, &job));
    parallel_for(threads, job.feature_count, deal_task, &job);
    return RUSH_OK;
}

static rush_status split_batch(const bag_batch *batch, rush_split *split) {
    const rush_router *router = split->router;
    split_job job = {router->features,
                     router->feature_routes,
                     (int64_t)router->whole->feature_count,
                     (int64_t)router->route_count,
                     split->batch,
                     .indices = batch->runs->indices,
                     .weights = batch->runs->weights,
                     .has_wide_indices = batch->runs->index_dtype == RUSH_INT64,
                     .sends_wide_indices = router->sends_wide_indices};
    TRY(make_vector(router, RUSH_INT32, job.route_count * job.batch, &split->parts.lengths,
                    (void **)&job.lengths));
    if (router->whole->pooling == RUSH_POOL_MEAN)
        TRY(make_vector(router, RUSH_FLOAT32, job.feature_count * job.batch, &split->divisors,
                        (void **)&job.divisors));
    if (batch->device.type == RUSH_DEVICE_CUDA) return split_on_gpu(batch, job, split);
    arena lists = {0};
    rush_status status = split_on_cpu(batch, job, split, &lists);
    arena_free(&lists);
    return status;
}

rush_status rush_router_split(const rush_router *router, const rush_bags *bags, rush_split **split) {
    checked_bags checked;
    TRY(check_bags(router->whole, bags, &checked));
    int64_t index_count = checked.given.indices->sizes[0];
    REQUIRE(!checked.given.batch_sizes, "the features of a sharded batch must all have one batch size");
    REQUIRE(index_count <= INT32_MAX && checked.batch_size <= INT32_MAX,
            "a sharded batch must have under 2^31 indices and samples");
    rush_split *s = calloc(1, sizeof *s + router->route_count * sizeof *s->counts);
    if (!s) return out_of_memory();
    s->router = router;
    s->parts = (rush_split_parts){s->counts};
    s->output = checked.output;
    s->batch = checked.batch_size;
    s->index_count = index_count;
    s->has_weights = checked.given.weights != NULL;
    bag_batch batch = {0};
    rush_status status = make_batch(router->whole, &checked, &checked.output, NULL, &batch);
    if (status == RUSH_OK) status = split_batch(&batch, s);
    free(batch.runs);
    if (status == RUSH_OK)
        *split = s;
    else
        rush_split_destroy(s);
    return status;
}

void rush_split_destroy(rush_split *split) {
    if (!split) return;
    rush_tensor_destroy(split->parts.lengths);
    rush_tensor_destroy(split->parts.indices);
    rush_tensor_destroy(split->parts.weights);
    rush_tensor_destroy(split->positions);
    rush_tensor_destroy(split->divisors);
    free(split);
}

const rush_split_parts *rush_split_get_parts(const rush_split *split) {
    return &split->parts;
}
