/* A loaded model: a graph that no longer changes, and the caches that its requests share. */
#ifndef RUSH_GRAPH_MODEL_H
#define RUSH_GRAPH_MODEL_H

#include "graph/plan_cache.h"
#include "graph/slab_pool.h"

#include <rushlight/model.h>

typedef struct model_caches {
    plan_cache plans;
    slab_pool slabs;
} model_caches;

struct rush_model {
    graph graph;
    generated_kernels generated;
    plan_options options;
    char *description;
    model_caches *caches;
};

/* `given` may be NULL, and may come from a program built against another release. */
RUSH_MUST_USE rush_status read_load_options(const rush_load_options *given, rush_load_options *known);

/* Runs the passes, and makes the kernels unless they came from a file. Moves the contents of the graph and
 * the kernels out; the caller still frees both. */
RUSH_MUST_USE rush_status model_create(graph *g, generated_kernels *from_file,
                                       const rush_load_options *options, rush_model **model);

/* As rush_model_run, on a plan for these inputs. `outputs` and `seconds` may be NULL. */
RUSH_MUST_USE rush_status model_run_plan(const rush_model *model, const plan *p, rush_state *state,
                                         const rush_value *inputs, rush_value *outputs, double *seconds,
                                         arena *scratch);

/* Adds the graph, as it is before the passes, to its description. */
RUSH_MUST_USE rush_status describe_graph(graph *g);

/* The text of rush_model_description, to be freed. */
RUSH_MUST_USE rush_status describe_model(const rush_model *model, char **text);

#endif
