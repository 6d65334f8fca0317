/* Holding a request's inputs to what the model was exported for. */
#ifndef RUSH_GRAPH_INPUT_CHECK_H
#define RUSH_GRAPH_INPUT_CHECK_H

#include "graph/graph.h"

/* The count, kinds, dtypes, ranks and fixed values. Cheap enough for every request. */
RUSH_MUST_USE rush_status check_input_types(const graph *g, const rush_value *inputs, size_t count);

/* Sizes, their ranges, and the guards: needed once for each plan, after check_input_types. `symbols` may
 * be NULL; otherwise it gets their values. */
RUSH_MUST_USE rush_status check_input_sizes(const graph *g, const rush_value *inputs, arena *scratch,
                                            rush_value **symbols);

/* How many of `sizes` an input has. */
int input_size_count(const graph_input *input);

#endif
