/* Proves inequalities by eliminating one atom at a time, innermost first, within a fixed effort. Arithmetic
 * that may wrap round is an atom, so its polynomials hold over the unbounded integers. */
#ifndef RUSH_TE_INDEX_PROVER_H
#define RUSH_TE_INDEX_PROVER_H

#include "te/index/polynomial.h"
#include "te/index/range.h"

#define TE_MAX_CONSTRAINTS 48

typedef struct te_prover {
    te_atoms atoms; /* first, so that is_opaque can find the rest */
    te_ranges ranges;
    bool has_constraints, may_use_any_constraint;
    bool supposes; /* the condition of a select is among the constraints */
    int effort, depth, constraint_count;
    int simplifying_depth, divisions_left;         /* the simplifier's own limits */
    te_polynomial constraints[TE_MAX_CONSTRAINTS]; /* none is negative */
} te_prover;

/* NULL once the context has failed. */
te_prover *te_prover_create(te_context *c, const te_facts *facts);
void te_prover_destroy(te_prover *p);

/* Makes room for more atoms. Polynomials made earlier are no longer valid. */
void te_prover_tidy(te_prover *p);

static inline te_range *te_atom_range(te_prover *p, te_monomial atom) {
    return te_range_of(&p->ranges, p->atoms.items[atom]);
}

bool te_prover_expand(te_prover *p, const te_expr *e, te_polynomial *result);

/* Whether scale x `value` + offset >= 0. */
bool te_prove(te_prover *p, const te_polynomial *value, int64_t scale, int64_t offset);
/* Whether a + gap <= b. */
bool te_prove_gap(te_prover *p, const te_expr *a, int64_t gap, const te_expr *b);
bool te_prove_at_least(te_prover *p, const te_expr *e, int64_t least);

/* 1 if the value is never negative, -1 if it is never positive, and 0 if neither is known. */
int te_prove_sign(te_prover *p, const te_polynomial *value);

/* The atom that depends on the innermost loop, and holds the others that do; 0 for a constant. */
te_monomial te_innermost_atom(te_prover *p, const te_polynomial *value);

/* The two values that a minimum, a maximum, an absolute value or a select has one of. */
bool te_alternatives(te_prover *p, te_monomial atom, te_polynomial values[2]);

bool te_may_fault(te_prover *p, const te_expr *e);

#endif
