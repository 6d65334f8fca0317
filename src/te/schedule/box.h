/* The parts of buffers that loops touch, and loops over such parts. */
#ifndef RUSH_TE_SCHEDULE_BOX_H
#define RUSH_TE_SCHEDULE_BOX_H

#include "te/schedule/dependence.h"

/* A box that holds some accesses. It may stick out of the buffer. `sizes` uses scalar arguments alone, and
 * has room for the box in any iteration. */
typedef struct te_box {
    const te_expr *first[TE_MAX_RANK], *last[TE_MAX_RANK], *sizes[TE_MAX_RANK];
} te_box;

/* For one iteration of `scope`, which holds the accesses or is NULL. A dimension whose index may be out of
 * range is taken whole, so that a check against the box is the same as one against the buffer. */
te_box te_box_of(te_edit *e, const te_buffer *source, te_accesses accesses, const te_stmt *scope);

/* An upper bound on `value` in the body of `inside` that uses no variable of a loop inside `outside`, is
 * never negative and cannot fault. NULL if there is none. */
const te_expr *te_room_for(te_edit *e, const te_expr *value, const te_stmt *inside, const te_stmt *outside);

/* For an index that moves to the body of `inside`, from where its divisors were known not to be zero. */
const te_expr *te_without_faults(te_edit *e, const te_expr *index, const te_stmt *inside);

/* Narrows the loop to the iterations in which `slack` is not negative, if it is linear in the variable. */
bool te_tighten(te_edit *e, te_stmt *loop, const te_expr *slack);

/* Wraps `inner` in a loop. */
te_stmt *te_looped(te_edit *e, const te_expr *variable, const te_expr *start, const te_expr *stop,
                   te_body inner);
te_stmt *te_guarded(te_edit *e, const te_expr *condition, te_body inner);

/* Wraps `inner`, which uses the variables round `model`, in loops of its own that visit exactly the values
 * that `model` sees in one iteration of `scope`. It leaves out the loops that it can. */
te_stmt *te_replay(te_edit *e, te_stmt *inner, const te_stmt *model, const te_stmt *scope);

#endif
