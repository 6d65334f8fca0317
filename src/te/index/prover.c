#include "te/index/prover.h"

#include "base/arithmetic.h"
#include "te/ir/scalar.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { EFFORT = 250, MAX_PROOF_DEPTH = 28, MAX_CONDITION_DEPTH = 8 };

static bool may_wrap(te_atoms *atoms, const te_expr *e) {
    return te_range_of(&((te_prover *)atoms)->ranges, e)->may_wrap;
}

te_prover *te_prover_create(te_context *c, const te_facts *facts) {
    if (c->status != RUSH_OK) return NULL;
    te_prover *p = malloc(sizeof *p);
    if (!p) {
        te_fail_for_memory(c);
        return NULL;
    }
    memset(p, 0, offsetof(te_prover, constraints));
    p->atoms.context = p->ranges.context = c;
    p->atoms.is_opaque = may_wrap;
    p->ranges.facts = facts;
    return p;
}

void te_prover_destroy(te_prover *p) {
    if (p) te_ranges_free(&p->ranges);
    free(p);
}

void te_prover_tidy(te_prover *p) {
    if (p->atoms.count < TE_MAX_ATOMS / 2) return;
    p->atoms.count = p->constraint_count = 0;
    p->has_constraints = false;
}

bool te_prover_expand(te_prover *p, const te_expr *e, te_polynomial *result) {
    result->count = 0;
    return poly_add_expr(&p->atoms, result, e, 1);
}

/* b - a - gap */
static bool slack(te_prover *p, const te_expr *a, int64_t gap, const te_expr *b, te_polynomial *result) {
    return te_prover_expand(p, b, result) && poly_add_expr(&p->atoms, result, a, -1) &&
           poly_add_term(result, 0, -gap);
}

te_monomial te_innermost_atom(te_prover *p, const te_polynomial *value) {
    te_monomial best = 0;
    uint64_t best_rank = 0;
    for (int i = 0; i < value->count; i++) {
        FOR_EACH_FACTOR(atom, value->terms[i].monomial) {
            uint64_t rank = (uint64_t)te_atom_range(p, atom)->level << 32 | p->atoms.items[atom]->id;
            if (best && rank <= best_rank) continue;
            best = atom;
            best_rank = rank;
        }
    }
    return best;
}

/* 1 for a minimum, which is at most both of its alternatives; -1 for what is at least both; otherwise 0. */
static int side_of_alternatives(const te_expr *e) {
    return te_is_call(e, FN_minimum) ? 1 : te_is_call(e, FN_maximum) || te_is_call(e, FN_abs) ? -1 : 0;
}

bool te_alternatives(te_prover *p, te_monomial atom, te_polynomial values[2]) {
    const te_expr *e = p->atoms.items[atom];
    if (e->kind != TE_SELECT && (!side_of_alternatives(e) || te_atom_range(p, atom)->may_wrap)) return false;
    values[1].count = 0;
    return te_prover_expand(p, e->operands[e->kind == TE_SELECT], &values[0]) &&
           poly_add_expr(&p->atoms, &values[1], e->operands[e->operand_count - 1],
                         te_is_call(e, FN_abs) ? -1 : 1);
}

/* An atom such that `value` is not negative exactly when that is so for both of its alternatives; or 0. */
static te_monomial atom_with_two_cases(const te_prover *p, const te_polynomial *value) {
    for (int i = 0; i < value->count; i++) {
        te_term term = value->terms[i];
        if (term.monomial == 0 || term.monomial > TE_MAX_ATOMS) continue;
        if (side_of_alternatives(p->atoms.items[term.monomial]) == (term.coefficient > 0 ? 1 : -1))
            return term.monomial;
    }
    return 0;
}

static void assume(te_prover *p, const te_polynomial *value, int depth) {
    if (p->constraint_count == TE_MAX_CONSTRAINTS) return;
    te_monomial atom = depth < MAX_CONDITION_DEPTH / 2 ? atom_with_two_cases(p, value) : 0;
    te_polynomial values[2], part;
    if (!atom || !te_alternatives(p, atom, values)) {
        p->constraints[p->constraint_count++] = *value;
        return;
    }
    for (int i = 0; i < 2; i++) {
        if (poly_replace(value, atom, &values[i], &part)) assume(p, &part, depth + 1);
    }
}

static void assume_gap(te_prover *p, const te_expr *a, int64_t gap, const te_expr *b) {
    te_polynomial value;
    if (slack(p, a, gap, b, &value)) assume(p, &value, 0);
}

static void assume_condition(te_prover *p, const te_expr *e, bool truth, int depth) {
    if (e->kind != TE_APPLY || depth > MAX_CONDITION_DEPTH) return;
    const te_expr *a = e->operands[0];
    const te_expr *b = e->operands[e->operand_count - 1];
    pointwise_function f = e->function;
    if (f == FN_logical_not && a->dtype == RUSH_BOOL) {
        assume_condition(p, a, !truth, depth + 1);
    } else if (f == (truth ? FN_bitwise_and : FN_bitwise_or)) {
        assume_condition(p, a, truth, depth + 1);
        assume_condition(p, b, truth, depth + 1);
    } else if (f == (truth ? FN_eq : FN_ne)) {
        assume_gap(p, a, 0, b);
        assume_gap(p, b, 0, a);
    } else if (f == FN_lt || f == FN_le || f == FN_gt || f == FN_ge) {
        bool a_is_less = (f == FN_lt || f == FN_le) == truth;
        assume_gap(p, a_is_less ? a : b, (f == FN_lt || f == FN_gt) == truth, a_is_less ? b : a);
    }
}

static void gather_constraints(te_prover *p) {
    if (p->has_constraints) return;
    p->has_constraints = true;
    for (const te_facts *fact = p->ranges.facts; fact; fact = fact->outer) {
        if (fact->variable) {
            assume_gap(p, fact->start, 0, fact->variable);
            assume_gap(p, fact->variable, 1, fact->stop);
        } else {
            assume_condition(p, fact->condition, true, 0);
        }
    }
}

/* Whether the atoms' intervals alone show that sign x `value` >= least. */
static bool is_plainly_at_least(te_prover *p, const te_polynomial *value, int sign, int64_t least) {
    int64_t total = 0;
    for (int i = 0; i < value->count; i++) {
        int64_t lowest = sign * value->terms[i].coefficient;
        bool grows = lowest > 0;
        FOR_EACH_FACTOR(atom, value->terms[i].monomial) {
            te_interval range = te_atom_range(p, atom)->certain;
            bool is_product = value->terms[i].monomial > TE_MAX_ATOMS;
            if ((is_product && range.low < 0) ||
                !checked_mul(lowest, grows ? range.low : range.high, &lowest))
                return false;
        }
        if (!checked_add(total, lowest, &total)) return false;
    }
    return total >= least;
}

/* Divides by what all terms share, rounding the constant down. */
static void reduce(te_prover *p, te_polynomial *goal) {
    int64_t divisor = 0;
    for (int i = 0; i < goal->count; i++) {
        if (goal->terms[i].monomial) divisor = te_gcd(divisor, goal->terms[i].coefficient);
    }
    for (int i = goal->count - 1; i >= 0 && divisor > 1; i--) {
        goal->terms[i].coefficient = floor_div(goal->terms[i].coefficient, divisor);
        if (goal->terms[i].coefficient == 0) goal->terms[i] = goal->terms[--goal->count];
    }
    if (goal->count < 2) return;
    FOR_EACH_FACTOR(atom, goal->terms[0].monomial) {
        te_polynomial quotient, others;
        poly_divide(goal, (te_term){atom, 1}, &quotient, &others);
        if (others.count == 0 && te_atom_range(p, atom)->certain.low >= 0) *goal = quotient;
    }
}

static bool holds(te_prover *p, te_polynomial *goal);

/* True if some loop would be empty were the atom 0, as a flattened loop is for each of its extents. */
static bool is_nonzero(te_prover *p, te_monomial atom) {
    te_range *range = te_atom_range(p, atom);
    if (range->is_nonzero != TE_UNEXAMINED) return range->is_nonzero == TE_YES;
    /* The answer is kept, so it must not rest on the condition of a select. */
    if (p->supposes) return false;
    range->is_nonzero = TE_NO;
    te_context *c = p->atoms.context;
    const te_expr *e = p->atoms.items[atom];
    const te_expr *zero = te_int(c, 0);
    for (const te_facts *loop = p->ranges.facts; loop && range->is_nonzero == TE_NO; loop = loop->outer) {
        const te_expr *stop = loop->variable ? te_substitute(c, loop->stop, &e, &zero, 1) : NULL;
        if (!stop || stop == loop->stop) continue;
        const te_expr *start = te_substitute(c, loop->start, &e, &zero, 1);
        te_polynomial shortfall;
        if (slack(p, stop, 0, start, &shortfall) && holds(p, &shortfall)) range->is_nonzero = TE_YES;
    }
    return range->is_nonzero == TE_YES;
}

static bool holds_in_both_cases(te_prover *p, const te_polynomial *goal, te_monomial atom) {
    const te_expr *e = p->atoms.items[atom];
    te_polynomial values[2], part;
    if (!te_alternatives(p, atom, values)) return false;
    for (int i = 0; i < 2; i++) {
        if (values[i].count == 0 && is_nonzero(p, atom)) continue;
        int constraint_count = p->constraint_count;
        bool supposed = p->supposes;
        p->supposes |= e->kind == TE_SELECT;
        if (e->kind == TE_SELECT) assume_condition(p, e->operands[0], i == 0, 0);
        bool proved = poly_replace(goal, atom, &values[i], &part) && holds(p, &part);
        p->constraint_count = constraint_count;
        p->supposes = supposed;
        if (!proved) return false;
    }
    return true;
}

/* The goal is sign x weight x atom + others, and the weight is never negative. */
typedef struct elimination {
    const te_polynomial *goal;
    te_monomial atom;
    int sign;
    te_polynomial weight;
} elimination;

/* `constraint` is sign x step x atom + others >= 0, where step > 0. The goal is an integer, so it is enough
 * that step x goal > -step. */
static bool holds_by(te_prover *p, const elimination *x, const te_polynomial *constraint,
                     const te_polynomial *step) {
    te_polynomial next = {0};
    return poly_add_product(&next, x->goal, step, 1) && poly_add_product(&next, &x->weight, constraint, -1) &&
           poly_add(&next, step, 1) && poly_add_term(&next, 0, -1) && holds(p, &next);
}

/* `bound` is a lower one if the sign is positive. */
static bool holds_at(te_prover *p, const elimination *x, const te_polynomial *bound) {
    te_polynomial next;
    return poly_replace(x->goal, x->atom, bound, &next) && holds(p, &next);
}

static bool holds_at_constant(te_prover *p, const elimination *x, int64_t bound) {
    te_polynomial constant = {0};
    return poly_add_term(&constant, 0, bound) && holds_at(p, x, &constant);
}

/* Keeping to the constraints whose innermost atom this is makes every step a step outwards. One other
 * constraint is allowed on a second attempt. */
static bool holds_by_a_constraint(te_prover *p, const elimination *x, bool in_order) {
    for (int i = 0; i < p->constraint_count; i++) {
        const te_polynomial *constraint = &p->constraints[i];
        int64_t step = x->sign * poly_coefficient(constraint, x->atom);
        if (step <= 0 || (te_innermost_atom(p, constraint) == x->atom) != in_order) continue;
        if (holds_by(p, x, constraint, &(te_polynomial){1, {{0, step}}})) return true;
    }
    return false;
}

static bool holds_for_quotient(te_prover *p, const elimination *x, const te_polynomial *dividend,
                               const te_polynomial *divisor) {
    /* divisor x quotient <= dividend < divisor x (quotient + 1) */
    te_polynomial constraint = {0}, multiple, others;
    bool fits = poly_add_product(&constraint, divisor, &(te_polynomial){1, {{x->atom, 1}}}, x->sign) &&
                poly_add(&constraint, dividend, -x->sign) &&
                (x->sign < 0 || (poly_add(&constraint, divisor, 1) && poly_add_term(&constraint, 0, -1)));
    if (!fits || divisor->count == 0) return false;
    poly_divide(&x->weight, divisor->terms[0], &multiple, &others);
    if (divisor->count > 1 || others.count > 0) return holds_by(p, x, &constraint, divisor);
    others = *x->goal;
    return poly_add_product(&others, &multiple, &constraint, -1) && holds(p, &others);
}

static bool holds_for_remainder(te_prover *p, const elimination *x, const te_polynomial *dividend,
                                const te_polynomial *divisor) {
    te_polynomial bound = {0}, quotient;
    if (x->sign < 0 && !(poly_add(&bound, divisor, 1) && poly_add_term(&bound, 0, -1))) return false;
    if (holds_at(p, x, &bound)) return true;
    const te_expr *e = p->atoms.items[x->atom];
    bound = *dividend;
    return te_prover_expand(p, te_apply(p->atoms.context, FN_div_floor, e->operands), &quotient) &&
           poly_add_product(&bound, divisor, &quotient, -1) && holds_at(p, x, &bound);
}

static bool holds_by_definition(te_prover *p, const elimination *x) {
    const te_expr *e = p->atoms.items[x->atom];
    te_polynomial parts[2];
    if (side_of_alternatives(e) == -x->sign)
        return te_alternatives(p, x->atom, parts) && (holds_at(p, x, &parts[0]) || holds_at(p, x, &parts[1]));
    if (side_of_alternatives(e) || e->kind == TE_SELECT) return holds_in_both_cases(p, x->goal, x->atom);
    if (!te_is_call(e, FN_div_floor) && !te_is_call(e, FN_remainder)) return false;
    if (!te_prover_expand(p, e->operands[0], &parts[0]) || !te_prover_expand(p, e->operands[1], &parts[1]) ||
        !te_prove(p, &parts[1], 1, -1))
        return false;
    if (e->function == FN_remainder) return holds_for_remainder(p, x, &parts[0], &parts[1]);
    if (holds_for_quotient(p, x, &parts[0], &parts[1])) return true;
    if (e->operands[1]->kind == TE_CONSTANT || !te_prove(p, &parts[0], 1, 0)) return false;
    return x->sign > 0 ? holds_at_constant(p, x, 0) : holds_at(p, x, &parts[0]);
}

static bool holds_by_interval(te_prover *p, const elimination *x) {
    if (te_loop_of(p->ranges.facts, p->atoms.items[x->atom])) return false;
    te_interval range = te_atom_range(p, x->atom)->certain;
    if (x->sign < 0) return range.high < TE_MAX_SIZE && holds_at_constant(p, x, range.high);
    if (range.low <= -TE_MAX_SIZE) return false;
    return holds_at_constant(p, x, range.low) ||
           (range.low == 0 && is_nonzero(p, x->atom) && holds_at_constant(p, x, 1));
}

static bool holds_by_elimination(te_prover *p, const te_polynomial *goal) {
    elimination x = {goal, te_innermost_atom(p, goal)};
    te_polynomial others;
    poly_divide(goal, (te_term){x.atom, 1}, &x.weight, &others);
    x.sign = te_prove_sign(p, &x.weight);
    if (x.sign == 0) return holds_in_both_cases(p, goal, x.atom);
    for (int i = 0; i < x.weight.count; i++)
        x.weight.terms[i].coefficient *= x.sign;
    if (holds_by_a_constraint(p, &x, true) || holds_by_definition(p, &x) || holds_by_interval(p, &x))
        return true;
    if (!p->may_use_any_constraint) return false;
    p->may_use_any_constraint = false;
    bool proved = holds_by_a_constraint(p, &x, false);
    p->may_use_any_constraint = true;
    return proved;
}

/* Whether goal >= 0. It changes the goal. */
static bool holds(te_prover *p, te_polynomial *goal) {
    reduce(p, goal);
    if (is_plainly_at_least(p, goal, 1, 0)) return true;
    if (is_plainly_at_least(p, goal, -1, 1) || p->effort <= 0 || p->depth >= MAX_PROOF_DEPTH) return false;
    gather_constraints(p);
    p->effort--;
    p->depth++;
    te_monomial atom = atom_with_two_cases(p, goal);
    bool proved = atom && !te_atom_range(p, atom)->may_wrap ? holds_in_both_cases(p, goal, atom)
                                                            : holds_by_elimination(p, goal);
    p->depth--;
    return proved;
}

bool te_prove(te_prover *p, const te_polynomial *value, int64_t scale, int64_t offset) {
    te_polynomial goal = {0};
    if (!poly_add(&goal, value, scale) || !poly_add_term(&goal, 0, offset)) return false;
    if (p->depth > 0) return holds(p, &goal);
    for (int attempt = 0; attempt < 2; attempt++) {
        p->effort = EFFORT;
        p->may_use_any_constraint = attempt > 0;
        if (holds(p, &goal)) return true;
    }
    return false;
}

bool te_prove_gap(te_prover *p, const te_expr *a, int64_t gap, const te_expr *b) {
    te_polynomial value;
    return slack(p, a, gap, b, &value) && te_prove(p, &value, 1, 0);
}

bool te_prove_at_least(te_prover *p, const te_expr *e, int64_t least) {
    te_polynomial value;
    return te_prover_expand(p, e, &value) && te_prove(p, &value, 1, -least);
}

int te_prove_sign(te_prover *p, const te_polynomial *value) {
    if (is_plainly_at_least(p, value, -1, 0)) return -1;
    return te_prove(p, value, 1, 0) ? 1 : te_prove(p, value, -1, 0) ? -1 : 0;
}

bool te_may_fault(te_prover *p, const te_expr *e) {
    if (!e->can_fault || e->checked) return e->can_fault;
    te_range *range = te_range_of(&p->ranges, e);
    if (range->faults != TE_UNEXAMINED) return range->faults == TE_YES;
    bool faults = false;
    for (int i = 0; i < e->operand_count && !faults; i++)
        faults = te_may_fault(p, e->operands[i]);
    if (!faults && e->kind == TE_APPLY && te_divides_integers(e->function, e->dtype)) {
        const te_expr *divisor = e->operands[1];
        faults = divisor->kind == TE_CONSTANT ? te_is_int(divisor, 0) : !te_prove_at_least(p, divisor, 1);
    }
    range->faults = faults ? TE_YES : TE_NO;
    return faults;
}

bool te_proves_at_most(te_context *c, const te_facts *facts, const te_expr *a, const te_expr *b) {
    te_prover *p = te_prover_create(c, facts);
    bool proved = p && te_prove_gap(p, a, 0, b);
    te_prover_destroy(p);
    return proved && c->status == RUSH_OK;
}

bool te_can_fault(te_context *c, const te_facts *facts, const te_expr *e) {
    if (!e->can_fault) return false;
    te_prover *p = te_prover_create(c, facts);
    bool faults = !p || te_may_fault(p, e);
    te_prover_destroy(p);
    return faults;
}
