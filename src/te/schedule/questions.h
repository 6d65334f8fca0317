/* Questions about the iterations of a nest, answered with integer inequalities. It is slower than index.h's
 * reasoning, but follows how loop variables bound one another, and can compare two iterations. */
#ifndef RUSH_TE_SCHEDULE_QUESTIONS_H
#define RUSH_TE_SCHEDULE_QUESTIONS_H

#include "te/schedule/edit.h"

/* A question is about one run of a statement, or two. They are in the same iteration of `shared`, which may
 * be NULL, and of all the loops round it. */
typedef enum te_side { TE_FIRST, TE_SECOND } te_side;
typedef struct te_question te_question;

/* Takes for granted the bounds and conditions round both statements. The answer must be taken before the next
 * question starts. NULL on failure. */
te_question *te_ask_about(te_edit *e, const te_stmt *first, const te_stmt *second, const te_stmt *shared);

/* a + gap <= b. It is left out if it depends on data. */
void te_suppose(te_question *q, const te_expr *a, te_side a_side, int64_t gap, const te_expr *b,
                te_side b_side);

void te_suppose_condition(te_question *q, const te_expr *condition, bool is_true, te_side side);

/* True only if what has been supposed cannot be. */
bool te_is_impossible(te_question *q);

void te_free_question(te_edit *e);

/* True only if a <= b all through the body of `inside`, which may be NULL. */
bool te_is_at_most(te_edit *e, const te_stmt *inside, const te_expr *a, const te_expr *b);

/* The least number from 0 to a million that `value` provably never passes there; -1 if there is none. */
int64_t te_constant_bound(te_edit *e, const te_stmt *inside, const te_expr *value);

/* On memory, or on an argument that is not a size. Such a value may wrap round. */
bool te_depends_on_data(te_context *c, const te_expr *value);

#endif
