/* The extremes of an index over some loops, by replacing one atom at a time with its own. */
#include "te/index/prover.h"

enum { MAX_STEPS = 200, MAX_BOUND_DEPTH = 24 };

typedef struct search {
    te_prover *prover;
    int outer_level; /* atoms up to this level may stay */
    int steps, depth;
} search;

/* NULL if unknown. */
static const te_expr *extreme_of(search *s, const te_polynomial *value, bool greatest);

static const te_expr *extreme_at(search *s, const te_polynomial *value, te_monomial atom,
                                 const te_polynomial *replacement, bool greatest) {
    te_polynomial replaced;
    return poly_replace(value, atom, replacement, &replaced) ? extreme_of(s, &replaced, greatest) : NULL;
}

/* Bounding the whole sum for each alternative keeps what cancels, as in o*8 + min(8, n - o*8). */
static const te_expr *extreme_of_cases(search *s, const te_polynomial *value, te_monomial atom, int sign,
                                       const te_polynomial *cases, bool greatest) {
    const te_expr *e = s->prover->atoms.items[atom];
    const te_expr *a = extreme_at(s, value, atom, &cases[0], greatest);
    const te_expr *b = extreme_at(s, value, atom, &cases[1], greatest);
    bool takes_greater = e->kind == TE_SELECT || !sign ? greatest : te_is_call(e, FN_minimum) == (sign < 0);
    if (a && b) return TE(s->prover->atoms.context, takes_greater ? FN_maximum : FN_minimum, a, b);
    return takes_greater == greatest ? NULL : a ? a : b;
}

/* One step outwards: the result may still use inner variables. */
static const te_expr *limit_of_atom(search *s, te_monomial atom, bool greatest) {
    te_prover *p = s->prover;
    te_context *c = p->atoms.context;
    const te_expr *e = p->atoms.items[atom];
    const te_facts *loop = te_loop_of(p->ranges.facts, e);
    if (loop) return greatest ? TE(c, FN_sub, loop->stop, te_int(c, 1)) : loop->start;
    if ((te_is_call(e, FN_div_floor) || te_is_call(e, FN_remainder)) &&
        te_prove_at_least(p, e->operands[1], 1)) {
        const te_expr *divisor = e->operands[1];
        if (e->function == FN_remainder)
            return greatest ? TE(c, FN_sub, divisor, te_int(c, 1)) : te_int(c, 0);
        te_polynomial dividend;
        bool is_fixed = te_range_of(&p->ranges, divisor)->level <= s->outer_level;
        const te_expr *limit = is_fixed && te_prover_expand(p, e->operands[0], &dividend)
                                   ? extreme_of(s, &dividend, greatest)
                                   : NULL;
        if (limit) return TE(c, FN_div_floor, limit, divisor);
    }
    te_interval range = te_atom_range(p, atom)->certain;
    int64_t limit = greatest ? range.high : range.low;
    return limit > -TE_MAX_SIZE && limit < TE_MAX_SIZE ? te_int(c, limit) : NULL;
}

static const te_expr *extreme_without(search *s, const te_polynomial *value, te_monomial atom,
                                      bool greatest) {
    te_prover *p = s->prover;
    te_polynomial parts[2];
    poly_divide(value, (te_term){atom, 1}, &parts[0], &parts[1]);
    int sign = te_prove_sign(p, &parts[0]);
    if (te_alternatives(p, atom, parts)) return extreme_of_cases(s, value, atom, sign, parts, greatest);
    const te_expr *limit = sign ? limit_of_atom(s, atom, greatest == (sign > 0)) : NULL;
    if (!limit || !te_prover_expand(p, limit, &parts[0])) return NULL;
    return extreme_at(s, value, atom, &parts[0], greatest);
}

static const te_expr *extreme_of(search *s, const te_polynomial *value, bool greatest) {
    te_prover *p = s->prover;
    te_monomial atom = te_innermost_atom(p, value);
    if (!atom || te_atom_range(p, atom)->level <= s->outer_level) {
        const te_expr *e = poly_to_expr(&p->atoms, value);
        return atom && e != p->atoms.items[atom] && te_range_of(&p->ranges, e)->may_wrap ? NULL : e;
    }
    if (++s->steps > MAX_STEPS || s->depth >= MAX_BOUND_DEPTH) return NULL;
    s->depth++;
    const te_expr *extreme = extreme_without(s, value, atom, greatest);
    s->depth--;
    return extreme;
}

bool te_bounds(te_context *c, const te_expr *e, const te_facts *inner, const te_facts *outer,
               const te_expr **least, const te_expr **greatest) {
    search s = {te_prover_create(c, inner), te_loop_count(outer)};
    te_polynomial value;
    const te_expr *low = NULL;
    const te_expr *high = NULL;
    if (s.prover && te_prover_expand(s.prover, e, &value)) {
        low = extreme_of(&s, &value, false);
        high = extreme_of(&s, &value, true);
    }
    te_prover_destroy(s.prover);
    if (!low || !high) return false;
    low = te_simplified(c, low, outer);
    high = te_simplified(c, high, outer);
    /* A divisor may be positive only because an inner loop runs. */
    if (te_can_fault(c, outer, low) || te_can_fault(c, outer, high) || c->status != RUSH_OK) return false;
    *least = low;
    *greatest = high;
    return true;
}
