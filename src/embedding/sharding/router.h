/* The handles of <rushlight/sharding.h>, and the steps that each device has. */
#ifndef RUSH_EMBEDDING_SHARDING_ROUTER_H
#define RUSH_EMBEDDING_SHARDING_ROUTER_H

#include "base/arena.h"
#include "embedding/batch.h"
#include "embedding/sharding/routing.h"

#include <rushlight/sharding.h>

typedef struct listed_route {
    int32_t feature;
    const rush_shard *shard;
    int64_t column;     /* in the output */
    bool opens, closes; /* as a wire_block of bags has them */
} listed_route;

struct rush_router {
    rush_embeddings *whole; /* with no memory; batches are checked against it */
    size_t route_count;
    listed_route *routes;
    routed_feature *features;
    feature_route *feature_routes;
    bool sends_wide_indices;
    arena memory;
};

struct rush_split {
    const rush_router *router;
    rush_split_parts parts;
    tensor output; /* described */
    int64_t batch, index_count;
    bool has_weights;
    tensor *positions, *divisors; /* either may be NULL */
    int64_t counts[];
};

/* Once the split has its counts: makes the tensors that dealing fills, and gives them to the job. */
RUSH_MUST_USE rush_status make_room_to_deal(rush_split *split, split_job *job);

/* `job` lacks only its offsets, its ends, and what make_room_to_deal gives. Its lengths are not yet zeros. */
RUSH_MUST_USE rush_status split_on_gpu(const bag_batch *batch, split_job job, rush_split *split);

typedef enum move_direction { COMBINE, SPREAD } move_direction;

/* The blocks are on the CPU, with one more after the last, which starts where the wire ends. */
RUSH_MUST_USE rush_status move_on_gpu(const rush_router *router, move_direction direction, move_job job);

#endif
