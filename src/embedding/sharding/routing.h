/* Dealing one bag among routes, and moving one row to or from the wire. The CUDA kernels hold this text too.
 */
#ifndef RUSH_EMBEDDING_SHARDING_ROUTING_H
#define RUSH_EMBEDDING_SHARDING_ROUTING_H

#include <stdbool.h>
#include <stdint.h>

/* One of a feature's routes. They lie feature by feature, in the order of their shards. */
typedef struct feature_route {
    int64_t first_row, route;
} feature_route;

typedef struct routed_feature {
    int64_t rows;
    int32_t first_route, route_count; /* among the feature_routes */
    bool is_cut_by_rows;              /* an index then takes one of the routes, and otherwise all */
} routed_feature;

typedef struct split_job {
    const routed_feature *features;
    const feature_route *routes;
    int64_t feature_count, route_count, batch;
    const int64_t *offsets; /* repaired */
    const void *indices;
    const float *weights;
    bool has_wide_indices, sends_wide_indices;
    int32_t *lengths; /* [routes][batch], zeros at first */
    float *divisors;  /* [features][batch]; NULL unless the pooling is a mean */
    int64_t *ends;    /* the running sums of the lengths, which dealing uses up */
    void *sent_indices;
    float *sent_weights;
    int32_t *positions; /* of the sent indices, among the batch's; or NULL */
} split_job;

static inline int64_t given_index(const split_job *job, int64_t position) {
    return job->has_wide_indices ? ((const int64_t *)job->indices)[position]
                                 : ((const int32_t *)job->indices)[position];
}

/* A bad index counts as 0. */
static inline int64_t repaired_index(const split_job *job, int64_t position, int64_t rows) {
    int64_t index = given_index(job, position);
    return (uint64_t)index < (uint64_t)rows ? index : 0;
}

static inline const feature_route *route_of_row(const feature_route *routes, int32_t count, int64_t row) {
    for (; count > 1; count -= count / 2)
        routes += routes[count / 2].first_row <= row ? count / 2 : 0;
    return routes;
}

/* Gives the number of bad indices. */
static inline int64_t measure_bag(const split_job *job, int64_t feature, int64_t bag) {
    const routed_feature f = job->features[feature];
    const feature_route *routes = job->routes + f.first_route;
    int64_t begin = job->offsets[feature * job->batch + bag];
    int64_t end = job->offsets[feature * job->batch + bag + 1];
    int64_t bad = 0;
    for (int64_t i = begin; i < end; i++)
        bad += (uint64_t)given_index(job, i) >= (uint64_t)f.rows;
    if (job->divisors) job->divisors[feature * job->batch + bag] = end > begin ? (float)(end - begin) : 1;
    if (f.is_cut_by_rows) {
        for (int64_t i = begin; i < end; i++)
            job->lengths[route_of_row(routes, f.route_count, repaired_index(job, i, f.rows))->route *
                             job->batch +
                         bag]++;
    } else {
        for (int32_t r = 0; r < f.route_count; r++)
            job->lengths[routes[r].route * job->batch + bag] = (int32_t)(end - begin);
    }
    return bad;
}

static inline void send_index(const split_job *job, int64_t place, int64_t position, int64_t row) {
    if (job->sends_wide_indices)
        ((int64_t *)job->sent_indices)[place] = row;
    else
        ((int32_t *)job->sent_indices)[place] = (int32_t)row;
    if (job->weights) job->sent_weights[place] = job->weights[position];
    if (job->positions) job->positions[place] = (int32_t)position;
}

/* Each route gets the bag's indices in their order. */
static inline void deal_bag(const split_job *job, int64_t feature, int64_t bag) {
    const routed_feature f = job->features[feature];
    const feature_route *routes = job->routes + f.first_route;
    int64_t begin = job->offsets[feature * job->batch + bag];
    int64_t end = job->offsets[feature * job->batch + bag + 1];
    if (f.is_cut_by_rows) {
        for (int64_t i = end - 1; i >= begin; i--) {
            int64_t row = repaired_index(job, i, f.rows);
            const feature_route *to = route_of_row(routes, f.route_count, row);
            send_index(job, --job->ends[to->route * job->batch + bag], i, row - to->first_row);
        }
        return;
    }
    for (int32_t r = 0; r < f.route_count; r++) {
        int64_t shift = job->ends[routes[r].route * job->batch + bag] - end;
        for (int64_t i = begin; i < end; i++)
            send_index(job, i + shift, i, repaired_index(job, i, f.rows));
    }
}

/* One route's rows on the wire. Its units are the batch's bags, or else its own indices. */
typedef struct wire_block {
    int64_t start, units;
    int64_t column, columns; /* in the output */
    int64_t first_unit;      /* among the positions if there are any, and otherwise among the divisors */
    bool opens, closes; /* whether it is the first, and the last, of the blocks that are added up there */
} wire_block;

typedef struct move_job {
    const wire_block *blocks;
    float *wire, *output;     /* when spreading, the output's gradient */
    int64_t row_step;         /* of the output */
    const int32_t *positions; /* NULL if units are bags */
    const float *divisors;
    float scale, limit; /* for spreading; the limit may be infinite */
} move_job;

static inline float *output_of_unit(const move_job *job, const wire_block *b, int64_t unit) {
    int64_t row = job->positions ? job->positions[b->first_unit + unit] : unit;
    return job->output + row * job->row_step + b->column;
}

/* These two move the unit's columns from `begin` to `end`. */

static inline void combine_unit(const move_job *job, const wire_block *b, int64_t unit, int64_t begin,
                                int64_t end) {
    const float *__restrict__ from = job->wire + b->start + unit * b->columns;
    float *__restrict__ to = output_of_unit(job, b, unit);
    if (b->opens) {
        for (int64_t i = begin; i < end; i++)
            to[i] = from[i];
    } else {
        for (int64_t i = begin; i < end; i++)
            to[i] += from[i];
    }
    if (!job->divisors || !b->closes) return;
    float divisor = job->divisors[b->first_unit + unit];
    for (int64_t i = begin; i < end; i++)
        to[i] /= divisor;
}

static inline void spread_unit(const move_job *job, const wire_block *b, int64_t unit, int64_t begin,
                               int64_t end) {
    const float *__restrict__ from = output_of_unit(job, b, unit);
    float *__restrict__ to = job->wire + b->start + unit * b->columns;
    float scale = job->scale;
    float limit = job->limit;
    for (int64_t i = begin; i < end; i++) {
        float x = from[i] * scale;
        x = limit < x ? limit : x; /* in this order, a NaN stays */
        to[i] = -limit > x ? -limit : x;
    }
    if (!job->divisors) return;
    float divisor = job->divisors[b->first_unit + unit];
    for (int64_t i = begin; i < end; i++)
        to[i] /= divisor;
}

#endif
