/* Why only some rows of a buffer are needed: a view covers them, or a mask keeps them. */
#ifndef RUSH_GRAPH_ROW_REASONS_H
#define RUSH_GRAPH_ROW_REASONS_H

#include "graph/row_access.h"

enum { MAX_REASONS = 32 };

typedef struct reason {
    marking_parameters marking;
    tensor mask;          /* absent for a view */
    int64_t covered_rows; /* by a view */
} reason;

typedef struct marked_set {
    uint32_t reasons;
    tensor ranks;
} marked_set;

/* The buffers' last_write and write_count are set. Positions count the steps from 1. */
typedef struct row_search {
    draft *d;
    region access; /* of the step in hand */
    region mask_access;
    reason reasons[MAX_REASONS];
    int reason_count;
    marked_set sets[MAX_REASONS];
    size_t set_count;
} row_search;

static const row_demand every_row = {.is_whole = true};

/* Accepts NULL. */
void add_demand(draft_buffer *b, row_demand more);

/* Whether it multiplies or selects floats. */
bool may_mask(const draft_step *step);

/* Each gives what the step in hand needs of one of its loads, for all of its result. They look at how much
 * the load covers, at attention's mask, and at the mask of a step that may_mask. */
row_demand demand_of_view(row_search *s, const region_node *load);
row_demand demand_on_keys(row_search *s, size_t position, int input);
row_demand demand_of_masking(row_search *s, size_t position, const region_node *load);

/* Adds to the draft the steps that mark these rows, unless earlier ones have. */
tensor ranks_for(row_search *s, uint32_t reasons);

#endif
