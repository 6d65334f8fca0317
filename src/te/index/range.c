#include "te/index/range.h"

#include "base/arithmetic.h"

#include <limits.h>

typedef __int128 wide;

static const te_interval any_value = {INT64_MIN, INT64_MAX};

int te_loop_count(const te_facts *facts) {
    int count = 0;
    for (; facts; facts = facts->outer)
        count += facts->variable != NULL;
    return count;
}

const te_facts *te_loop_of(const te_facts *facts, const te_expr *variable) {
    while (facts && facts->variable != variable)
        facts = facts->outer;
    return facts;
}

const te_facts *te_facts_inside(te_context *c, const te_stmt *parent) {
    if (!parent) return NULL;
    const te_facts *outer = te_facts_inside(c, parent->parent);
    te_facts *facts = TE_NEW(c, te_facts, 1);
    if (!facts) return NULL;
    *facts = parent->kind == TE_LOOP ? (te_facts){outer, parent->variable, parent->start, parent->stop}
                                     : (te_facts){outer, .condition = parent->condition};
    return facts;
}

static int64_t saturated(wide x, bool *overflows) {
    if (x >= INT64_MIN && x <= INT64_MAX) return (int64_t)x;
    *overflows = true;
    return x < 0 ? INT64_MIN : INT64_MAX;
}

static te_interval between(wide low, wide high, bool *overflows) {
    return (te_interval){saturated(low, overflows), saturated(high, overflows)};
}

static te_interval hull(te_interval a, te_interval b) {
    return (te_interval){min64(a.low, b.low), max64(a.high, b.high)};
}

static wide magnitude(te_interval a) {
    return -(wide)a.low > a.high ? -(wide)a.low : a.high;
}

static te_interval product(te_interval a, te_interval b, bool *overflows) {
    wide corners[] = {(wide)a.low * b.low, (wide)a.low * b.high, (wide)a.high * b.low, (wide)a.high * b.high};
    wide low = corners[0];
    wide high = corners[0];
    for (size_t i = 1; i < COUNT_OF(corners); i++) {
        if (corners[i] < low) low = corners[i];
        if (corners[i] > high) high = corners[i];
    }
    return between(low, high, overflows);
}

static te_interval interval_after(pointwise_function function, te_interval a, te_interval b,
                                  bool *overflows) {
    switch (function) {
    case FN_add: return between((wide)a.low + b.low, (wide)a.high + b.high, overflows);
    case FN_sub: return between((wide)a.low - b.high, (wide)a.high - b.low, overflows);
    case FN_neg: return between(-(wide)a.high, -(wide)a.low, overflows);
    case FN_abs: return between(max64(a.low, 0), magnitude(a), overflows);
    case FN_mul: return product(a, b, overflows);
    case FN_minimum: return (te_interval){min64(a.low, b.low), min64(a.high, b.high)};
    case FN_maximum: return (te_interval){max64(a.low, b.low), max64(a.high, b.high)};
    case FN_div_floor:
        if (b.low < 1) return any_value;
        return (te_interval){floor_div(a.low, a.low < 0 ? b.low : b.high),
                             floor_div(a.high, a.high < 0 ? b.high : b.low)};
    case FN_div_trunc: return b.low < 1 ? any_value : hull(a, (te_interval){0, 0});
    case FN_remainder: return b.low < 1 ? any_value : (te_interval){0, b.high - 1};
    case FN_fmod: return b.low < 1 ? any_value : (te_interval){a.low < 0 ? 1 - b.high : 0, b.high - 1};
    case FN_bitwise_and: return b.low < 0 ? any_value : (te_interval){0, b.high};
    default: return any_value;
    }
}

static te_interval interval_of_dtype(rush_dtype dtype) {
    if (dtype_is_float(dtype)) return any_value;
    if (dtype == RUSH_BOOL || dtype == RUSH_UINT8)
        return (te_interval){0, dtype == RUSH_BOOL ? 1 : UINT8_MAX};
    int64_t greatest = INT64_MAX >> (64 - 8 * dtype_size(dtype));
    return (te_interval){-greatest - 1, greatest};
}

/* Sizes and different indices multiply to a count of elements, which is itself under TE_MAX_SIZE. */
static te_interval plausible_count(te_interval a, te_interval b, bool *overflows) {
    wide limit = magnitude(a) * magnitude(b) / TE_MAX_SIZE;
    if (limit < magnitude(a)) limit = magnitude(a);
    if (limit < magnitude(b)) limit = magnitude(b);
    return between(a.low >= 0 && b.low >= 0 ? 0 : -limit, limit, overflows);
}

/* te_assumed_to_fit does not follow a count of elements into arithmetic with data. */
static te_interval trusted(const te_range *operand, const te_range *user) {
    return operand->counts_elements && user->has_data ? operand->certain : operand->plausible;
}

static void bound_call(te_ranges *ranges, const te_expr *e, te_range *r) {
    const te_range *a = te_range_of(ranges, e->operands[0]);
    const te_range *b = te_range_of(ranges, e->operands[e->operand_count - 1]);
    te_interval first = trusted(a, r);
    te_interval second = trusted(b, r);
    bool can_overflow = false;
    bool plausibly_overflows = false;
    r->certain = interval_after(e->function, a->certain, b->certain, &can_overflow);
    if (e->function == FN_mul && a->is_scaled && b->is_scaled && !r->has_data && !(a->loops & b->loops)) {
        r->plausible = plausible_count(first, second, &plausibly_overflows);
        r->counts_elements = true;
    } else if (pointwise_divides(e->function) && second.low < 1 && !b->has_data) {
        /* Zero is a fault, and no other divisor gives more than the larger operand. */
        wide limit = magnitude(hull(first, second));
        r->plausible = between(-limit, limit, &plausibly_overflows);
    } else {
        r->plausible = interval_after(e->function, first, second, &plausibly_overflows);
    }
    r->may_wrap = can_overflow && plausibly_overflows;
    if (r->may_wrap) r->certain = r->plausible = any_value;
}

static void bound_variable(te_ranges *ranges, const te_expr *e, te_range *r) {
    const te_facts *loop = te_loop_of(ranges->facts, e);
    if (!loop) {
        r->is_scaled = e->is_size || e->is_index;
        r->has_data = !r->is_scaled;
        r->loops = e->is_index && !e->is_size;
        if (e->is_size) r->certain.low = 0;
        if (r->is_scaled) r->plausible = (te_interval){e->is_size ? 0 : -TE_MAX_SIZE, TE_MAX_SIZE};
        return;
    }
    const te_range *start = te_range_of(ranges, loop->start);
    const te_range *stop = te_range_of(ranges, loop->stop);
    r->level = te_loop_count(loop);
    r->loops = UINT32_C(1) << r->level % 32;
    r->certain.low = start->certain.low;
    r->certain.high = stop->certain.high > r->certain.low ? stop->certain.high - 1 : r->certain.low;
    r->plausible = hull(start->plausible, stop->plausible);
    r->is_scaled = magnitude(r->certain) > INT32_MAX;
    r->has_data = start->has_data;
    if (!r->has_data)
        r->plausible = (te_interval){clamp64(r->plausible.low, -TE_MAX_SIZE, TE_MAX_SIZE),
                                     clamp64(r->plausible.high, -TE_MAX_SIZE, TE_MAX_SIZE)};
}

/* The operands' ranges are known. Not inlined, so that te_range_of recurses on small frames. */
static __attribute__((noinline)) void bound(te_ranges *ranges, const te_expr *e, te_range *r) {
    r->certain = r->plausible = interval_of_dtype(e->kind == TE_CAST ? e->operands[0]->dtype : e->dtype);
    if (e->reads) r->level = INT_MAX;
    r->has_data |= e->reads;
    if (e->kind == TE_VARIABLE && e->dtype == RUSH_INT64) {
        bound_variable(ranges, e, r);
    } else if (e->dtype != RUSH_INT64) {
        r->has_data |= e->dtype != RUSH_BOOL;
        return;
    } else if (e->kind == TE_CONSTANT) {
        r->certain = (te_interval){e->value.integer, e->value.integer};
    } else if (e->kind == TE_APPLY) {
        bound_call(ranges, e, r);
    } else if (e->kind == TE_SELECT) {
        const te_range *chosen = te_range_of(ranges, e->operands[1]);
        const te_range *otherwise = te_range_of(ranges, e->operands[2]);
        r->certain = hull(chosen->certain, otherwise->certain);
        r->plausible = hull(trusted(chosen, r), trusted(otherwise, r));
    }
    r->plausible.low = clamp64(r->plausible.low, r->certain.low, r->certain.high);
    r->plausible.high = clamp64(r->plausible.high, r->certain.low, r->certain.high);
    r->has_data |= magnitude(r->plausible) > (r->is_scaled ? INT64_MAX - 1 : INT32_MAX);
    r->counts_elements &= !r->has_data;
}

te_range *te_range_of(te_ranges *ranges, const te_expr *e) {
    const mapped_value *known = address_map_find(&ranges->known, e);
    if (known) return (te_range *)known->pointer;
    te_range *r = ranges->context->status == RUSH_OK ? ARENA_NEW(&ranges->memory, te_range, 1) : NULL;
    if (!r || !address_map_put(&ranges->known, e, (mapped_value){r})) {
        te_fail_for_memory(ranges->context);
        ranges->unknown = (te_range){any_value, any_value, .may_wrap = true, .has_data = true};
        return &ranges->unknown;
    }
    for (int i = 0; i < e->operand_count; i++) {
        const te_range *operand = te_range_of(ranges, e->operands[i]);
        r->is_scaled |= operand->is_scaled;
        r->has_data |= operand->has_data;
        r->counts_elements |= operand->counts_elements;
        r->loops |= operand->loops;
        if (operand->level > r->level) r->level = operand->level;
    }
    bound(ranges, e, r);
    return r;
}

void te_ranges_free(te_ranges *ranges) {
    address_map_free(&ranges->known);
    arena_free(&ranges->memory);
}
