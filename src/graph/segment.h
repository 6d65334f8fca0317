/* A request runs as one or more segments, each with a plan of its own. A segment ends before an operator that
 * needs data to give its sizes or its number, or at the end of a pass through a loop once it has grown long.
 * Most models are one segment. */
#ifndef RUSH_GRAPH_SEGMENT_H
#define RUSH_GRAPH_SEGMENT_H

#include "base/address_map.h"
#include "graph/graph.h"

/* The first segment starts from the model's inputs. A later one starts from the values that are still needed,
 * which keep their views, so that aliases and writes carry over. */
typedef struct segment_start {
    const rush_value *inputs; /* NULL in a later segment */
    size_t position;          /* of its first node */
    rush_value *environment;  /* by id; planning works in it, and leaves it as it was */
    size_t *ids, id_count;
    storage **storages; /* the distinct ones that those values view */
    size_t storage_count;
    address_map storage_indices;
} segment_start;

typedef struct segment_end {
    bool is_last;
    const graph_node *eager; /* the nodes to call on real data before the next segment; may be NULL */
    size_t eager_count;
    size_t next_position;
    rush_value *values; /* the model's outputs if it is the last, and otherwise what it hands on */
    size_t *ids;        /* of those handed on */
    size_t count;
} segment_end;

/* How many nodes to call on real data, from one that needs it. That is 1, unless item() calls follow with
 * only views and arithmetic on numbers between them, as from tolist(): those do not get a segment each. */
size_t count_eager_nodes(const graph *g, size_t position);

/* `environment` has the values that `end` hands on, and the results of its eager nodes. */
RUSH_MUST_USE rush_status segment_after(const segment_end *end, rush_value *environment, arena *memory,
                                        segment_start *next);

/* For the storage of one of the values that it starts from. */
size_t segment_storage_index(const segment_start *start, const storage *memory);

#endif
