/* The steps between the exchanges of a lookup in tables that are sharded across ranks. The caller owns the
 * transport, and each owner runs its shards with embedding.h. docs/embeddings-sharded.md has the whole step.
 *
 * A *route* is a feature with one shard of its table. Routes are ordered by the shard's rank and then by
 * feature, so whatever is laid out route by route has one stretch for each rank. */
#ifndef RUSHLIGHT_SHARDING_H
#define RUSHLIGHT_SHARDING_H

#include <rushlight/embedding.h>

RUSH_BEGIN_DECLARATIONS

/* Some rows or some columns of a table. */
typedef struct rush_shard {
    size_t struct_size;
    int32_t table, rank;
    int64_t first_row, rows;
    int64_t first_column, columns;
} rush_shard;

#define RUSH_SHARD_INIT \
    { sizeof(rush_shard), 0, 0, 0, 0, 0, 0 }

/* It never changes, so any number of threads may use it at once. */
typedef struct rush_router rush_router;

/* The shards come table by table, from table 0. A table's shards follow one another along its rows or along
 * its columns, on rising ranks. `options` may be NULL; they are those of the whole tables, with FP32 output.
 */
RUSH_API RUSH_MUST_USE rush_status rush_router_create(const rush_shard *shards, size_t shard_count,
                                                      const rush_embeddings_options *options,
                                                      rush_device device, rush_router **router);
RUSH_API void rush_router_destroy(rush_router *router);

RUSH_API size_t rush_router_route_count(const rush_router *router);

/* The route's shard, which the router owns, and its feature. NULL past the last route. */
RUSH_API const rush_shard *rush_router_route(const rush_router *router, size_t route, int32_t *feature);

/* One rank's batch, dealt among the routes. It keeps none of the batch's tensors, and its router must outlive
 * it. */
typedef struct rush_split rush_split;

/* Bad indices and offsets are refused or repaired here, so owners meet none. The batch has under 2^31
 * indices, and no `batch_sizes`. On a GPU it waits for the stream, to learn the counts. */
RUSH_API RUSH_MUST_USE rush_status rush_router_split(const rush_router *router, const rush_bags *bags,
                                                     rush_split **split);
RUSH_API void rush_split_destroy(rush_split *split);

/* These are borrowed from the split. */
typedef struct rush_split_parts {
    const int64_t *counts; /* on the CPU: how many indices take each route */
    int64_t warnings;      /* how many indices and offsets were repaired under RUSH_BOUNDS_WARNING */
    rush_tensor *lengths;  /* int32 [routes x batch]: how many of each bag's indices take the route */
    /* Route by route, counted from the shard's first row: int32, or int64 if a shard has over 2^31 rows. */
    rush_tensor *indices;
    rush_tensor *weights; /* of those indices, or NULL */
} rush_split_parts;

RUSH_API const rush_split_parts *rush_split_get_parts(const rush_split *split);

/* The next three fill their last argument. Every tensor is float32 with adjacent elements along its last
 * dimension, and only the output's gradient may have its rows apart. */

/* `rows` is a vector with each route's [batch, the shard's columns]: the sum of each bag's rows there, under
 * mean pooling too. With no pooling it has a row for each of the route's indices instead. `output` gets what
 * rush_embeddings_lookup would give for the whole tables. Sums are taken in the order of the ranks. */
RUSH_API RUSH_MUST_USE rush_status rush_split_combine(const rush_split *split, const rush_tensor *rows,
                                                      rush_tensor *output);

/* The way back: from the output's gradient to that of `rows`. It is multiplied by `scale`, then clamped to
 * plus or minus `max_gradient` unless that is 0, and then divided for a mean. */
RUSH_API RUSH_MUST_USE rush_status rush_split_spread(const rush_split *split, const rush_tensor *gradient,
                                                     double scale, double max_gradient, rush_tensor *rows);

/* From the gradients of the parts' weights, as their owners give them, to that of the batch's weights. */
RUSH_API RUSH_MUST_USE rush_status rush_split_weights_gradient(const rush_split *split,
                                                               const rush_tensor *routed,
                                                               rush_tensor *gradient);

RUSH_END_DECLARATIONS

#endif
