/* Between the order of the wire, which is route by route, and the order of the batch. */
#include "base/thread_pool.h"
#include "device/cuda.h"
#include "device/memory.h"
#include "embedding/sharding/router.h"
#include "tensor/view.h"

#include <rushlight/runtime.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A band of the output stays in cache while each route adds to it. */
enum { FLOATS_PER_THREAD = 1 << 16, BAND_ROWS = 16 };

typedef enum cargo { ROWS, WEIGHTS } cargo;

typedef struct move {
    const rush_split *split;
    move_direction direction;
    cargo carries;
    move_job job;
    int64_t wire_size;
} move;

static bool moves_bags(const move *m) {
    return m->carries == ROWS && m->split->router->whole->pooling != RUSH_POOL_NONE;
}

static rush_status list_blocks(move *m) {
    const rush_split *split = m->split;
    const rush_router *router = split->router;
    wire_block *blocks = calloc(router->route_count + 1, sizeof *blocks);
    if (!blocks) return out_of_memory();
    int64_t first_index = 0;
    for (size_t i = 0; i < router->route_count; first_index += split->counts[i++]) {
        const listed_route *r = &router->routes[i];
        if (moves_bags(m))
            blocks[i] = (wire_block){
                m->wire_size, split->batch, r->column, r->shard->columns, r->feature * split->batch,
                r->opens,     r->closes};
        else if (m->carries == ROWS)
            blocks[i] =
                (wire_block){m->wire_size, split->counts[i], r->column, r->shard->columns, first_index, true};
        else
            blocks[i] = (wire_block){m->wire_size, split->counts[i], 0, 1, first_index};
        m->wire_size += blocks[i].units * blocks[i].columns;
    }
    blocks[router->route_count].start = m->wire_size;
    m->job.blocks = blocks;
    if (!moves_bags(m))
        m->job.positions = rush_tensor_const_data(split->positions);
    else if (split->divisors)
        m->job.divisors = rush_tensor_const_data(split->divisors);
    return RUSH_OK;
}

static void move_units(const move *m, size_t number, int64_t begin, int64_t end) {
    /* Copies, which the stores cannot change. */
    const move_job job = m->job;
    const wire_block b = job.blocks[number];
    for (int64_t unit = begin; unit < end && m->direction == COMBINE; unit++)
        combine_unit(&job, &b, unit, 0, b.columns);
    for (int64_t unit = begin; unit < end && m->direction == SPREAD; unit++)
        spread_unit(&job, &b, unit, 0, b.columns);
}

static void band_task(const void *context, int64_t band, int thread) {
    (void)thread;
    const move *m = context;
    for (size_t number = 0; number < m->split->router->route_count; number++)
        move_units(m, number, band * BAND_ROWS, min64((band + 1) * BAND_ROWS, m->split->batch));
}

static void feature_task(const void *context, int64_t feature, int thread) {
    (void)thread;
    const move *m = context;
    const rush_router *router = m->split->router;
    const routed_feature *f = &router->features[feature];
    for (int32_t i = 0; i < f->route_count; i++) {
        size_t number = (size_t)router->feature_routes[f->first_route + i].route;
        move_units(m, number, 0, m->job.blocks[number].units);
    }
}

static rush_status run_move(const move *m) {
    const rush_embeddings *e = m->split->router->whole;
    if (m->wire_size == 0) return RUSH_OK;
    if (e->device.type == RUSH_DEVICE_CUDA) return move_on_gpu(m->split->router, m->direction, m->job);
    int threads = (int)min64(e->threads ? e->threads : rush_threads(), 1 + m->wire_size / FLOATS_PER_THREAD);
    if (moves_bags(m))
        parallel_for(threads, ceil_div(m->split->batch, BAND_ROWS), band_task, m);
    else
        parallel_for(threads, (int64_t)e->feature_count, feature_task, m);
    return RUSH_OK;
}

static rush_status check_floats(const move *m, const tensor *t, const char *name, int rank,
                                const int64_t *sizes) {
    rush_device device = m->split->router->whole->device;
    TRY(require_strided(t, name));
    REQUIRE(t->dtype == RUSH_FLOAT32 && t->rank == rank && t->sizes[0] == sizes[0] &&
                t->sizes[rank - 1] == sizes[rank - 1] && same_device(t->device, device),
            "%s must be float32%s on %s, but is %s on %s", name, sizes_text(rank, sizes).text,
            device_text(device).text, tensor_text(t).text, device_text(t->device).text);
    REQUIRE(tensor_numel(t) == 0 || t->sizes[rank - 1] == 1 || t->strides[rank - 1] == 1,
            "%s must have adjacent elements along its last dimension", name);
    return RUSH_OK;
}

/* `in_batch` is the output or a gradient. */
static rush_status check_and_run(move *m, tensor *wire, tensor *in_batch) {
    const rush_split *split = m->split;
    bool combines = m->direction == COMBINE;
    bool of_rows = m->carries == ROWS;
    TRY(list_blocks(m));
    TRY(check_floats(m, in_batch, combines && of_rows ? "the output" : "the gradient", of_rows ? 2 : 1,
                     of_rows ? split->output.sizes : &split->index_count));
    TRY(check_floats(m, wire, of_rows ? "the rows" : "the routed gradient", 1, &m->wire_size));
    REQUIRE(!combines || is_contiguous(in_batch), "the output must be contiguous");
    REQUIRE(!may_overlap(wire, in_batch), "the two tensors must not share memory");
    TRY(rush_tensor_mutable_data(combines ? in_batch : wire, &(void *){NULL}));
    m->job.wire = (float *)rush_tensor_const_data(wire);
    m->job.output = (float *)rush_tensor_const_data(in_batch);
    m->job.row_step = in_batch->strides[0];
    /* An index may be in no bag, and so take no route. */
    bool needs_zeros = combines && !moves_bags(m) && tensor_numel(in_batch) > 0;
    if (needs_zeros && in_batch->device.type == RUSH_DEVICE_CUDA)
        TRY(cuda_fill(in_batch->device.index, m->job.output, 0, tensor_bytes(in_batch)));
    else if (needs_zeros)
        memset(m->job.output, 0, (size_t)tensor_bytes(in_batch));
    return run_move(m);
}

static rush_status rearrange(move m, const tensor *wire, const tensor *in_batch) {
    rush_status status = check_and_run(&m, (tensor *)wire, (tensor *)in_batch);
    free((void *)m.job.blocks);
    return status;
}

rush_status rush_split_combine(const rush_split *split, const rush_tensor *rows, rush_tensor *output) {
    return rearrange((move){split, COMBINE, ROWS}, rows, output);
}

rush_status rush_split_spread(const rush_split *split, const rush_tensor *gradient, double scale,
                              double max_gradient, rush_tensor *rows) {
    REQUIRE(max_gradient >= 0, "max_gradient must not be negative, but is %g", max_gradient);
    move_job job = {.scale = (float)scale, .limit = max_gradient == 0 ? INFINITY : (float)max_gradient};
    return rearrange((move){split, SPREAD, ROWS, job}, rows, gradient);
}

rush_status rush_split_weights_gradient(const rush_split *split, const rush_tensor *routed,
                                        rush_tensor *gradient) {
    REQUIRE(split->has_weights, "there are no per_sample_weights to take the gradient of");
    return rearrange((move){split, COMBINE, WEIGHTS}, routed, gradient);
}
