/* Showing that linear inequalities have no solution in the integers. */
#ifndef RUSH_TE_SCHEDULE_INEQUALITIES_H
#define RUSH_TE_SCHEDULE_INEQUALITIES_H

#include <stdbool.h>
#include <stdint.h>

#define TE_MAX_UNKNOWNS 63
#define TE_MAX_INEQUALITIES 256

/* at[0] + at[1] x1 + at[2] x2 + ... >= 0 */
typedef struct te_inequality {
    int64_t at[1 + TE_MAX_UNKNOWNS];
} te_inequality;

typedef struct te_system {
    int unknowns, count;
    te_inequality rows[TE_MAX_INEQUALITIES];
} te_system;

/* True only if there is no solution. It may miss that, for instance if the numbers or the rows outgrow their
 * room. The system is used up. */
bool te_is_unsolvable(te_system *s);

#endif
