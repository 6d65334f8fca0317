/* The plans that a model used most recently. Safe for any number of threads. */
#ifndef RUSH_GRAPH_PLAN_CACHE_H
#define RUSH_GRAPH_PLAN_CACHE_H

#include "graph/plan.h"

#define MAX_CACHED_PLANS 128
#define MAX_CACHED_PLAN_BYTES (INT64_C(64) << 20)

typedef struct cached_plan {
    plan *plan;
    uint64_t hash;
    int64_t *key;
} cached_plan;

/* Start from {0}. */
typedef struct plan_cache {
    size_t count;
    int64_t bytes;
    cached_plan entries[MAX_CACHED_PLANS + 1]; /* the most recent first */
} plan_cache;

/* Checks the inputs, and finds or makes their plan, which the caller releases. */
RUSH_MUST_USE rush_status plan_cache_get(plan_cache *cache, const graph *g, plan_options options,
                                         const rush_value *inputs, size_t count, arena *scratch,
                                         plan **found);

void plan_cache_clear(plan_cache *cache);

#endif
