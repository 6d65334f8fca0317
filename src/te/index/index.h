/* Reasoning about int64 indices. Sizes, loop variables and their products are taken to stay under
 * TE_MAX_SIZE. Arithmetic that could still overflow, as any on int64 data can, keeps its wrapped value. */
#ifndef RUSH_TE_INDEX_H
#define RUSH_TE_INDEX_H

#include "te/ir/ir.h"

#define TE_MAX_SIZE (INT64_C(1) << 36)
#define TE_MAX_TERMS 24

/* constant + the sum of coefficient x term. A term is anything but a sum or a multiple: a variable, a load, a
 * quotient, or a product of such. Products are multiplied out, so (4*i + j)*n has the terms i*n and j*n.
 * Terms are in order of id. An expression with too many is one term. */
typedef struct te_linear {
    int64_t constant;
    int count;
    int64_t coefficients[TE_MAX_TERMS];
    const te_expr *terms[TE_MAX_TERMS];
} te_linear;

te_linear te_linearize(te_context *c, const te_expr *e);
const te_expr *te_from_linear(te_context *c, const te_linear *sum);

/* How much `e` grows with each step of `variable`: the constant 0 if it does not use it, and NULL if that
 * depends on the variable's value. */
const te_expr *te_coefficient(te_context *c, const te_expr *e, const te_expr *variable);

/* What holds at a statement: the ranges of the loops round it, and the conditions of the ifs. */
typedef struct te_facts {
    const struct te_facts *outer;           /* NULL facts are none */
    const te_expr *variable, *start, *stop; /* start <= variable < stop, or else */
    const te_expr *condition;
} te_facts;

/* The facts inside `parent`'s body. It may be NULL. */
const te_facts *te_facts_inside(te_context *c, const te_stmt *parent);

/* True only if a <= b follows from the facts, and from sizes not being negative. */
bool te_proves_at_most(te_context *c, const te_facts *facts, const te_expr *a, const te_expr *b);

/* False only if the facts rule out a fault: it has no checked load, and its divisors are known not to be 0.
 */
bool te_can_fault(te_context *c, const te_facts *facts, const te_expr *e);

/* Expressions of sizes alone. If none overflows, then neither does any arithmetic in `e` that is taken not
 * to. The facts are loops from 0, whose stops use only sizes. */
te_expr_list te_assumed_to_fit(te_context *c, const te_expr *e, const te_facts *facts);

/* The least and greatest values of `e` as the variables of `inner` range, up to but not including `outer`,
 * which is NULL or one of its ancestors. They may be loose, and use none of those variables. False if
 * unknown.
 */
bool te_bounds(te_context *c, const te_expr *e, const te_facts *inner, const te_facts *outer,
               const te_expr **least, const te_expr **greatest);

/* Puts indices in one canonical form, and removes the divisions, remainders, extremes, conditions and load
 * checks that the facts decide. Floats are left as they are. */
const te_expr *te_simplified(te_context *c, const te_expr *e, const te_facts *facts);

#endif
