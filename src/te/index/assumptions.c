/* Reasoning takes a product of sizes and indices to be a count of elements. A user's need not be, so a call
 * checks that the arithmetic which was trusted on that ground does not overflow. */
#include "te/index/range.h"

typedef struct collector {
    te_ranges ranges;
    address_map magnitudes;
    te_expr_list found;
} collector;

static const te_expr *known_magnitude(const collector *k, const te_expr *e) {
    const mapped_value *known = address_map_find(&k->magnitudes, e);
    return known ? known->pointer : te_int(k->ranges.context, 1);
}

/* An expression of sizes alone that is at least the absolute value of `e`, which holds no data. */
static const te_expr *magnitude_of(const collector *k, const te_expr *e) {
    te_context *c = k->ranges.context;
    if (e->kind == TE_CONSTANT) return TE(c, FN_abs, e);
    if (e->kind == TE_CAST) return te_int(c, 1); /* of a bool */
    if (e->kind == TE_VARIABLE) {
        const te_facts *loop = te_loop_of(k->ranges.facts, e);
        return loop ? loop->stop : e;
    }
    const te_expr *a = known_magnitude(k, e->operands[e->kind == TE_SELECT]);
    const te_expr *b = known_magnitude(k, e->operands[e->operand_count - 1]);
    bool adds = te_is_call(e, FN_add) || te_is_call(e, FN_sub);
    return TE(c, adds ? FN_add : te_is_call(e, FN_mul) ? FN_mul : FN_maximum, a, b);
}

static void collect(const te_expr *e, void *state) {
    collector *k = state;
    te_context *c = k->ranges.context;
    const te_range *range = te_range_of(&k->ranges, e);
    if (e->dtype != RUSH_INT64 || range->has_data) return;
    const te_expr *magnitude = magnitude_of(k, e);
    if (!address_map_put(&k->magnitudes, e, (mapped_value){magnitude})) te_fail_for_memory(c);
    if (!range->counts_elements) return;
    const te_expr **items = arena_extend(&c->memory, k->found.items, k->found.count, sizeof(const te_expr *));
    if (!items) {
        te_fail_for_memory(c);
        return;
    }
    items[k->found.count] = magnitude;
    k->found = (te_expr_list){items, k->found.count + 1};
}

te_expr_list te_assumed_to_fit(te_context *c, const te_expr *e, const te_facts *facts) {
    collector k = {{c, facts}};
    te_visit(c, e, collect, &k);
    te_ranges_free(&k.ranges);
    address_map_free(&k.magnitudes);
    return k.found;
}
