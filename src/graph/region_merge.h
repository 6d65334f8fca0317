/* The rules of fusion. */
#ifndef RUSH_GRAPH_REGION_MERGE_H
#define RUSH_GRAPH_REGION_MERGE_H

#include "ops/region.h"

#define MAX_REGION_OPERANDS 32

/* Makes one region of two, of which `consumer` reads what `producer` stores. It is false if there is none, or
 * if it would be slower than the two. `is_read_later` tells, for each of the producer's nodes, whether
 * another step needs that store. `merged` and `scratch` bring room for their nodes. */
bool region_merge(const region *producer, const bool *is_read_later, const region *consumer, region *merged,
                  region *scratch);

/* Whether the region's only store may go to the memory of this load, which nothing else needs afterwards. */
bool region_can_overwrite(const region *r, const region_node *load);

#endif
