/* A loaded model: a graph that no longer changes, and the caches that its requests share. */
#ifndef RUSH_GRAPH_MODEL_H
#define RUSH_GRAPH_MODEL_H

#include "graph/lane.h"
#include "graph/plan_cache.h"
#include "graph/slab_pool.h"

#include <rushlight/model.h>

typedef struct model_caches {
    plan_cache first_plans, later_plans;
    slab_pool slabs;
    lane_pool lanes;
} model_caches;

struct rush_model {
    graph graph;
    generated_kernels generated;
    plan_options options;
    char *description;
    int64_t scratch_limit;
    atomic_long references;
    model_caches *caches;
};

/* `given` may be NULL, and may come from a program built against another release. */
RUSH_MUST_USE rush_status read_load_options(const rush_load_options *given, rush_load_options *known);

/* Runs the passes, and makes the kernels unless they came from a file. Moves the contents of the graph and
 * the kernels out; the caller still frees both. */
RUSH_MUST_USE rush_status model_create(graph *g, generated_kernels *from_file,
                                       const rush_load_options *options, rush_model **model);

/* The caller releases the plan. */
RUSH_MUST_USE rush_status model_find_plan(const rush_model *model, const segment_start *start, arena *scratch,
                                          plan **found);

typedef struct timed_plan {
    plan *plan;      /* retained */
    double *seconds; /* for each step, and then for the eager node */
} timed_plan;

/* Totals for the plans that ran, in the order in which they first did. */
typedef struct timings {
    arena memory;
    timed_plan *plans;
    size_t count;
} timings;

/* As rush_model_run. `outputs` and `times` may be NULL. */
RUSH_MUST_USE rush_status model_run(const rush_model *model, rush_state *state, const rush_value *inputs,
                                    size_t input_count, rush_value *outputs, timings *times);

/* Adds the graph, as it is before the passes, to its description. */
RUSH_MUST_USE rush_status describe_graph(graph *g);

/* The text of rush_model_description, to be freed. */
RUSH_MUST_USE rush_status describe_model(const rush_model *model, char **text);

#endif
