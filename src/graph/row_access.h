/* Where a step reads and writes, and how that falls on the rows of a buffer. */
#ifndef RUSH_GRAPH_ROW_ACCESS_H
#define RUSH_GRAPH_ROW_ACCESS_H

#include "graph/draft.h"
#include "kernels/needed_rows.h"

/* Attention's loads are the first nodes, in the order of its inputs. */
typedef enum access_kind { ACCESS_UNKNOWN, ACCESS_LOWERED, ACCESS_MATMUL, ACCESS_ATTENTION } access_kind;

/* Describes a step as a region with one store, which is its last node. For a matmul or attention there are
 * only loads besides. `r` has room for its nodes. */
access_kind describe_access(const draft_step *step, region *r);

static inline const region_node *store_of(const region *r) {
    return &r->nodes[r->node_count - 1];
}

/* NULL for a constant. */
static inline draft_buffer *buffer_under(const region_node *node) {
    return buffer_of(&(tensor){node->place.memory});
}

/* Of the buffer that a load or store touches. */
static inline int64_t elements_under(const region_node *node) {
    return node->place.memory->bytes / dtype_size(node->dtype);
}

/* A region's loops, with the row of one place as STEP_IN_ROWS and the element of another as STEP_IN_ELEMENTS.
 */
typedef struct row_walk {
    loop_nest nest;
    int64_t first_row;
    int64_t visits; /* to rows, where staying in one counts once */
    int64_t reach;  /* how far the other place moves within a row */
} row_walk;

/* Cuts the buffer of `own` into equal rows. False if a loop strays from one row into another. `other` may be
 * NULL. */
bool walk_rows(const region *r, const region_node *own, int64_t rows, const region_node *other,
               row_walk *walk);

/* Whether each row that the region stores takes from `load` only the row of the same number. */
bool reads_row_by_row(const region *r, const region_node *load, int64_t rows);

#endif
