/* Intervals for int64 expressions, which also tell index arithmetic from data arithmetic that may wrap round.
 */
#ifndef RUSH_TE_INDEX_RANGE_H
#define RUSH_TE_INDEX_RANGE_H

#include "base/address_map.h"
#include "te/index/index.h"

typedef struct te_interval {
    int64_t low, high;
} te_interval;

typedef struct te_range {
    te_interval certain;
    te_interval plausible; /* given that a product of sizes and indices stays under TE_MAX_SIZE */
    bool may_wrap;         /* in its last operation; so the value is known only as some int64 */
    bool is_scaled;        /* it grows with a size or an index */
    bool has_data; /* it uses a load, a scalar that is no size, a large constant or wrapping arithmetic */
    bool counts_elements; /* its plausible interval rests on a product being a count of elements */
    int level;            /* how many loops are round the innermost variable it uses; greatest for a load */
    uint32_t loops;       /* a bit for each of those variables */
    enum { TE_UNEXAMINED, TE_NO, TE_YES } faults, is_nonzero; /* the prover's memory */
} te_range;

/* Set the context and the facts, and leave the rest zero. */
typedef struct te_ranges {
    te_context *context;
    const te_facts *facts;
    address_map known;
    arena memory;
    te_range unknown;
} te_ranges;

/* Valid until te_ranges_free. */
te_range *te_range_of(te_ranges *ranges, const te_expr *e);
void te_ranges_free(te_ranges *ranges);

int te_loop_count(const te_facts *facts);
/* NULL if it is no loop's. */
const te_facts *te_loop_of(const te_facts *facts, const te_expr *variable);

#endif
