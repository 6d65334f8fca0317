/* Lets a probe go on past an operator that needs data. */
#ifndef RUSH_GRAPH_MADE_UP_DATA_H
#define RUSH_GRAPH_MADE_UP_DATA_H

#include "graph/graph.h"

/* The first `share` of each tensor's elements are `number`, and the rest are 0. */
typedef struct made_up_data {
    double share;
    int64_t number;
} made_up_data;

/* What the probes of one graph share. Each array is by id. */
typedef struct data_maker {
    rush_value *with_data;      /* room for a node's arguments */
    struct split_size **splits; /* where a number is one of a split's sizes, in the nodes' order */
} data_maker;

RUSH_MUST_USE rush_status data_maker_init(data_maker *maker, const graph *g, arena *memory);

/* Puts in `environment` results that the node could give, which live as long as the context. An operator with
 * a shape-only form, as a program's own has, is not run. If a later node splits a tensor of `environment`
 * with an item()'s number as one of the sizes, that number is an even share, so that the sizes add up. */
RUSH_MUST_USE rush_status make_up_results(const data_maker *maker, op_context *context,
                                          const graph_node *node, made_up_data data, rush_value *environment);

#endif
