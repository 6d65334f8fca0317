/* The simplifier. It never learns from a select's condition, since a back end may compute both values. */
#include "base/arithmetic.h"
#include "te/index/prover.h"
#include "te/ir/nest.h"

typedef struct division {
    const te_expr *quotient, *remainder;
} division;

static division divided(te_prover *p, const te_expr *dividend, const te_expr *divisor);

static bool is_exact(te_prover *p, const te_expr *e) {
    return !te_range_of(&p->ranges, e)->may_wrap;
}

/* Replaces x % d by x - x//d*d if that cancels the quotient. */
static bool recombine(te_prover *p, te_polynomial *sum, te_monomial atom) {
    const te_expr *e = p->atoms.items[atom];
    if (!te_is_call(e, FN_remainder) || !te_prove_at_least(p, e->operands[1], 1)) return false;
    const te_expr *quotient = divided(p, e->operands[0], e->operands[1]).quotient;
    te_polynomial value, divisor, whole;
    if (!te_is_call(quotient, FN_div_floor) || !te_prover_expand(p, quotient, &whole)) return false;
    te_monomial cancelled = whole.terms[0].monomial;
    bool cancels = te_prover_expand(p, e->operands[0], &value) &&
                   te_prover_expand(p, e->operands[1], &divisor) &&
                   poly_add_product(&value, &divisor, &whole, -1) &&
                   poly_replace(sum, atom, &value, &whole) && !poly_has_atom(&whole, cancelled);
    if (cancels) *sum = whole;
    return cancels;
}

static bool recombine_any(te_prover *p, te_polynomial *sum) {
    for (int i = 0; i < sum->count && sum->count > 1; i++) {
        FOR_EACH_FACTOR(atom, sum->terms[i].monomial) {
            if (recombine(p, sum, atom)) return true;
        }
    }
    return false;
}

static const te_expr *canonical(te_prover *p, const te_expr *e) {
    te_polynomial sum;
    if (!te_prover_expand(p, e, &sum)) return e;
    if (p->simplifying_depth < TE_MAX_RANK) {
        p->simplifying_depth++;
        for (int round = 0; round < TE_MAX_TERMS && recombine_any(p, &sum);)
            round++;
        p->simplifying_depth--;
    }
    const te_expr *result = poly_to_expr(&p->atoms, &sum);
    return is_exact(p, result) ? result : e;
}

static bool lies_in_period(te_prover *p, const te_polynomial *value, const te_polynomial *divisor,
                           int64_t period) {
    te_polynomial rest = *value;
    return poly_add(&rest, divisor, -period) && te_prove(p, &rest, 1, 0) && poly_add(&rest, divisor, -1) &&
           te_prove(p, &rest, -1, -1);
}

/* The quotient, if the facts fix it; or NULL. */
static const te_expr *fixed_quotient(te_prover *p, const te_expr *dividend, const te_polynomial *value,
                                     const te_polynomial *divisor) {
    int64_t step = divisor->count == 1 ? poly_coefficient(divisor, 0) : 0;
    te_interval range = te_range_of(&p->ranges, dividend)->certain;
    int64_t first = step > 0 && range.low > -TE_MAX_SIZE ? floor_div(range.low, step) : 0;
    if (lies_in_period(p, value, divisor, first)) return te_int(p->atoms.context, first);
    bool is_next = first < INT64_MAX && lies_in_period(p, value, divisor, first + 1);
    return is_next ? te_int(p->atoms.context, first + 1) : NULL;
}

/* (o*4 + i) // 8 is o // 2 where i is below 4. */
static bool divide_coarsely(te_prover *p, const te_polynomial *value, int64_t divisor, division *result) {
    te_context *c = p->atoms.context;
    for (int i = 0; i < value->count; i++) {
        int64_t unit = te_gcd(divisor, value->terms[i].coefficient);
        if (unit == 1 || value->terms[i].monomial == 0) continue;
        te_polynomial units, rest;
        poly_divide(value, (te_term){0, unit}, &units, &rest);
        const te_expr *coarse = poly_to_expr(&p->atoms, &units);
        if (!is_exact(p, coarse) || !lies_in_period(p, &rest, &(te_polynomial){1, {{0, unit}}}, 0)) continue;
        *result = divided(p, coarse, te_int(c, divisor / unit));
        result->remainder =
            TE(c, FN_add, TE(c, FN_mul, result->remainder, te_int(c, unit)), poly_to_expr(&p->atoms, &rest));
        return true;
    }
    return false;
}

/* Leaves each digit of a flattened index as x // a or x // a % b, the forms that recombine. */
static void divide_again(te_prover *p, const te_expr *dividend, const te_expr *divisor, division *result) {
    te_context *c = p->atoms.context;
    const te_expr *x = dividend->operands[0];
    const te_expr *first = dividend->operands[1];
    if (!te_prove_at_least(p, first, 1)) return;
    if (dividend->function == FN_div_floor) {
        const te_expr *both = canonical(p, TE(c, FN_mul, first, divisor));
        bool fits = first->kind != TE_CONSTANT || divisor->kind != TE_CONSTANT ||
                    checked_mul(first->value.integer, divisor->value.integer, &(int64_t){0});
        if (fits && is_exact(p, both)) result->quotient = divided(p, x, both).quotient;
        return;
    }
    division ratio = divided(p, first, divisor);
    if (!te_is_int(ratio.remainder, 0)) return;
    division inner = divided(p, x, divisor);
    *result = (division){divided(p, inner.quotient, ratio.quotient).remainder, inner.remainder};
}

/* The divisor divides none of the dividend's terms. */
static void divide_rest(te_prover *p, const te_expr *dividend, const te_expr *divisor,
                        const te_polynomial *value, const te_polynomial *step, division *result) {
    te_context *c = p->atoms.context;
    const te_expr *fixed = fixed_quotient(p, dividend, value, step);
    if (fixed)
        *result = (division){fixed, TE(c, FN_sub, dividend, TE(c, FN_mul, divisor, fixed))};
    else if (te_is_call(dividend, FN_div_floor) || te_is_call(dividend, FN_remainder))
        divide_again(p, dividend, divisor, result);
    else if (divisor->kind == TE_CONSTANT)
        divide_coarsely(p, value, divisor->value.integer, result);
}

/* Moves out of the division the terms that are multiples of the divisor. */
static void divide(te_prover *p, const te_expr *dividend, const te_expr *divisor, division *result) {
    te_context *c = p->atoms.context;
    te_polynomial value, step, whole = {0}, rest;
    if (!te_prover_expand(p, dividend, &value) || !te_prover_expand(p, divisor, &step)) return;
    rest = value;
    if (step.count == 1) poly_divide(&value, step.terms[0], &whole, &rest);
    if (divisor->kind == TE_CONSTANT) {
        int64_t carried = floor_div(poly_coefficient(&rest, 0), divisor->value.integer);
        if (!poly_add_term(&whole, 0, carried) || !poly_add(&rest, &step, -carried)) return;
    }
    const te_expr *left = poly_to_expr(&p->atoms, &rest);
    if (whole.count > 0 && !is_exact(p, left)) return;
    *result = (division){TE(c, FN_div_floor, left, divisor), TE(c, FN_remainder, left, divisor)};
    divide_rest(p, left, divisor, &rest, &step, result);
    result->quotient = canonical(p, TE(c, FN_add, poly_to_expr(&p->atoms, &whole), result->quotient));
    result->remainder = canonical(p, result->remainder);
}

/* The divisor is positive, and neither operand can fault. */
static division divided(te_prover *p, const te_expr *dividend, const te_expr *divisor) {
    te_context *c = p->atoms.context;
    division result = {TE(c, FN_div_floor, dividend, divisor), TE(c, FN_remainder, dividend, divisor)};
    if (p->simplifying_depth >= TE_MAX_RANK || p->divisions_left <= 0 || c->status != RUSH_OK) return result;
    p->simplifying_depth++;
    p->divisions_left--;
    divide(p, dividend, divisor, &result);
    p->simplifying_depth--;
    return result;
}

static const te_expr *simplified_division(te_prover *p, const te_expr *e) {
    bool truncates = e->function == FN_div_trunc || e->function == FN_fmod;
    if (!te_prove_at_least(p, e->operands[1], 1) || (truncates && !te_prove_at_least(p, e->operands[0], 0)))
        return e;
    division result = divided(p, e->operands[0], e->operands[1]);
    return e->function == FN_div_floor || e->function == FN_div_trunc ? result.quotient : result.remainder;
}

static const te_expr *simplified_comparison(te_prover *p, const te_expr *e) {
    pointwise_function f = e->function;
    bool is_reversed = f == FN_gt || f == FN_ge;
    const te_expr *a = e->operands[is_reversed];
    const te_expr *b = e->operands[!is_reversed];
    bool always, never;
    if (f == FN_eq || f == FN_ne) {
        always = te_prove_gap(p, a, 0, b) && te_prove_gap(p, b, 0, a);
        never = !always && (te_prove_gap(p, a, 1, b) || te_prove_gap(p, b, 1, a));
    } else {
        bool is_strict = f == FN_lt || f == FN_gt;
        always = te_prove_gap(p, a, is_strict, b);
        never = !always && te_prove_gap(p, b, !is_strict, a);
    }
    return always || never ? te_constant(p->atoms.context, RUSH_BOOL, (te_scalar){always != (f == FN_ne)})
                           : e;
}

static const te_expr *simplified_call(te_prover *p, const te_expr *e) {
    const te_expr *a = e->operands[0];
    const te_expr *b = e->operands[e->operand_count - 1];
    switch (e->function) {
    case FN_add:
    case FN_sub:
    case FN_mul:
    case FN_neg: return canonical(p, e);
    case FN_div_floor:
    case FN_div_trunc:
    case FN_remainder:
    case FN_fmod: return simplified_division(p, e);
    case FN_abs: return te_prove_at_least(p, a, 0) ? a : e;
    case FN_minimum: return te_prove_gap(p, b, 0, a) ? b : te_prove_gap(p, a, 0, b) ? a : e;
    case FN_maximum: return te_prove_gap(p, a, 0, b) ? b : te_prove_gap(p, b, 0, a) ? a : e;
    case FN_eq:
    case FN_ne:
    case FN_lt:
    case FN_le:
    case FN_gt:
    case FN_ge: return simplified_comparison(p, e);
    default: return e;
    }
}

static const te_expr *simplified_load(te_prover *p, const te_expr *e) {
    for (int d = 0; d < e->operand_count; d++) {
        const te_expr *index = e->operands[d];
        if (!te_prove_at_least(p, index, 0) || !te_prove_gap(p, index, 1, e->buffer->sizes[d])) return e;
    }
    return te_load(p->atoms.context, e->buffer, e->operands, false);
}

static const te_expr *simplified_node(te_context *c, const te_expr *e, void *state) {
    (void)c;
    te_prover *p = state;
    te_prover_tidy(p);
    p->divisions_left = 4 * TE_MAX_RANK;
    if (e->checked) return simplified_load(p, e);
    bool is_on_indices = e->kind == TE_APPLY && e->operands[0]->dtype == RUSH_INT64;
    return is_on_indices && !te_may_fault(p, e) ? simplified_call(p, e) : e;
}

const te_expr *te_simplified(te_context *c, const te_expr *e, const te_facts *facts) {
    if (e->operand_count == 0) return e;
    te_prover *p = te_prover_create(c, facts);
    if (!p) return e;
    const te_expr *simplified = te_rewrite(c, e, simplified_node, p);
    te_prover_destroy(p);
    /* A canonical sum may be deeper than the sum it came from, and so pass the limit. */
    if (c->status != RUSH_UNSUPPORTED) return simplified;
    c->status = RUSH_OK;
    return e;
}
