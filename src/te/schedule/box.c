#include "te/schedule/box.h"

#include "base/address_map.h"
#include "te/schedule/questions.h"

static bool bounds_between(te_edit *e, const te_expr *value, const te_stmt *inside, const te_stmt *outside,
                           const te_expr **least, const te_expr **greatest) {
    const te_facts *inner = te_facts_inside(e->c, inside), *outer = inner;
    for (const te_stmt *s = inside; s != outside && outer; s = s->parent) {
        if (s->kind == TE_LOOP || s->kind == TE_IF) outer = outer->outer;
    }
    return te_is_going_well(e) && !te_depends_on_data(e->c, value) &&
           te_bounds(e->c, value, inner, outer, least, greatest);
}

typedef struct new_place {
    te_edit *e;
    const te_stmt *inside;
} new_place;

static const te_expr *guard_divisor(te_context *c, const te_expr *node, void *state) {
    const new_place *place = state;
    if (!node->can_fault || node->kind != TE_APPLY || !pointwise_divides(node->function)) return node;
    const te_expr *divisor = node->operands[1];
    if (divisor->kind == TE_CONSTANT && divisor->value.integer != 0) return node;
    const te_expr *zero = te_constant(c, node->dtype, (te_scalar){.integer = 0});
    const te_expr *one = te_constant(c, node->dtype, (te_scalar){.integer = 1});
    if (dtype_is_float(node->dtype)) return node;
    bool is_index = node->dtype == RUSH_INT64;
    if (is_index && te_is_at_most(place->e, place->inside, one, divisor)) return node;
    divisor = is_index && te_is_at_most(place->e, place->inside, zero, divisor)
                  ? TE(c, FN_maximum, divisor, one)
                  : te_select(c, TE(c, FN_eq, divisor, zero), one, divisor);
    return TE(c, node->function, node->operands[0], divisor);
}

const te_expr *te_without_faults(te_edit *e, const te_expr *index, const te_stmt *inside) {
    return index->can_fault ? te_rewrite(e->c, index, guard_divisor, &(new_place){e, inside}) : index;
}

const te_expr *te_room_for(te_edit *e, const te_expr *value, const te_stmt *inside, const te_stmt *outside) {
    value = te_simplified(e->c, value, NULL);
    int64_t constant = te_constant_bound(e, inside, value);
    if (constant >= 0) return te_int(e->c, constant);
    const te_expr *least = NULL, *greatest = NULL;
    if (!bounds_between(e, value, inside, outside, &least, &greatest)) return NULL;
    greatest = TE(e->c, FN_maximum, te_without_faults(e, greatest, outside), te_int(e->c, 0));
    return te_simplified(e->c, greatest, NULL);
}

static const te_expr *extreme(te_edit *e, pointwise_function which, const te_expr *so_far,
                              const te_expr *next, const te_stmt *scope) {
    if (!so_far) return next;
    if (te_is_at_most(e, scope, so_far, next)) return which == FN_minimum ? so_far : next;
    if (te_is_at_most(e, scope, next, so_far)) return which == FN_minimum ? next : so_far;
    return TE(e->c, which, so_far, next);
}

/* A search for a way to reach a load with `greater` less than `lesser`. */
typedef struct range_check {
    te_edit *e;
    const te_access *access;
    const te_expr *lesser, *greater;
    address_map seen;
} range_check;

static bool is_ensured_by(const range_check *check, const te_expr *condition, bool is_true) {
    te_question *q = te_ask_about(check->e, check->access->store, NULL, NULL);
    if (!q) return false;
    te_suppose_condition(q, condition, is_true, TE_FIRST);
    te_suppose(q, check->greater, TE_FIRST, 1, check->lesser, TE_FIRST);
    return te_is_impossible(q);
}

static bool reaches_unguarded(range_check *check, const te_expr *node) {
    const te_expr *load = check->access->load;
    if (node == load) return true;
    if (node->depth <= load->depth || !node->reads || address_map_find(&check->seen, node)) return false;
    if (!address_map_put(&check->seen, node, (mapped_value){node})) return true;
    for (int i = 0; i < node->operand_count; i++) {
        bool is_arm = node->kind == TE_SELECT && i > 0;
        if (is_arm && (!te_uses(check->e->c, node->operands[i], load) ||
                       is_ensured_by(check, node->operands[0], i == 1)))
            continue;
        if (reaches_unguarded(check, node->operands[i])) return true;
    }
    return false;
}

static bool may_be_out_of_range(te_edit *e, const te_access *a, int d) {
    if (!a->load || !a->load->checked) return false;
    if (te_depends_on_data(e->c, a->indices[d])) return true;
    const te_expr *ascending[] = {te_int(e->c, 0), a->indices[d], te_shifted(e->c, a->buffer->sizes[d], -1)};
    bool may_be = false;
    for (int i = 0; i < 2 && !may_be; i++) {
        range_check check = {e, a, ascending[i], ascending[i + 1]};
        may_be = !te_is_at_most(e, a->store->parent, check.lesser, check.greater) &&
                 reaches_unguarded(&check, a->store->value);
        address_map_free(&check.seen);
    }
    return may_be;
}

/* The widest that the dimension gets, measured at each access, where more is known than of the box. */
static const te_expr *width_of(te_edit *e, te_accesses accesses, int d, const te_box *box,
                               const te_stmt *scope) {
    const te_expr *whole = te_shifted(e->c, TE(e->c, FN_sub, box->last[d], box->first[d]), 1);
    const te_expr *width = te_room_for(e, whole, scope, NULL);
    if (width && width->kind == TE_CONSTANT) return width;
    int64_t widest = 0;
    for (size_t i = 0; i < accesses.count; i++) {
        const te_access *a = &accesses.items[i];
        const te_expr *reach = te_shifted(e->c, TE(e->c, FN_sub, a->indices[d], box->first[d]), 1);
        int64_t bound = te_constant_bound(e, a->store->parent, reach);
        if (bound < 0) return width;
        if (bound > widest) widest = bound;
    }
    return te_int(e->c, widest);
}

static bool narrow_dimension(te_edit *e, te_accesses accesses, int d, const te_stmt *scope, te_box *box) {
    for (size_t i = 0; i < accesses.count; i++) {
        const te_access *a = &accesses.items[i];
        const te_expr *least = NULL, *greatest = NULL;
        if (may_be_out_of_range(e, a, d) ||
            !bounds_between(e, a->indices[d], a->store->parent, scope, &least, &greatest))
            return false;
        box->first[d] = extreme(e, FN_minimum, box->first[d], least, scope);
        box->last[d] = extreme(e, FN_maximum, box->last[d], greatest, scope);
    }
    const te_expr *width = accesses.count > 0 ? width_of(e, accesses, d, box, scope) : NULL;
    if (!width) return false;
    const te_expr *size = accesses.items[0].buffer->sizes[d];
    if (te_is_at_most(e, NULL, size, width)) return false;
    box->sizes[d] = width;
    box->first[d] = te_without_faults(e, box->first[d], scope);
    box->last[d] = extreme(e, FN_minimum, te_without_faults(e, box->last[d], scope),
                           te_shifted(e->c, TE(e->c, FN_add, box->first[d], width), -1), scope);
    return true;
}

te_box te_box_of(te_edit *e, const te_buffer *source, te_accesses accesses, const te_stmt *scope) {
    te_box box = {0};
    for (int d = 0; d < source->rank; d++) {
        if (narrow_dimension(e, accesses, d, scope, &box)) continue;
        box.first[d] = te_int(e->c, 0);
        box.last[d] = te_shifted(e->c, source->sizes[d], -1);
        box.sizes[d] = source->sizes[d];
    }
    return box;
}

bool te_tighten(te_edit *e, te_stmt *loop, const te_expr *slack) {
    te_context *c = e->c;
    const te_expr *step = te_coefficient(c, slack, loop->variable), *zero = te_int(c, 0);
    if (!step || step->kind != TE_CONSTANT || step == zero) return false;
    const te_expr *rest =
        te_without_faults(e, te_substitute(c, slack, &loop->variable, &zero, 1), loop->parent);
    if (step->value.integer > 0) {
        const te_expr *start = TE(c, FN_neg, TE(c, FN_div_floor, rest, step));
        loop->start = extreme(e, FN_maximum, loop->start, start, loop->parent);
    } else {
        const te_expr *stop = te_shifted(c, TE(c, FN_div_floor, rest, TE(c, FN_neg, step)), 1);
        loop->stop = extreme(e, FN_minimum, loop->stop, stop, loop->parent);
    }
    return true;
}

te_stmt *te_looped(te_edit *e, const te_expr *variable, const te_expr *start, const te_expr *stop,
                   te_body inner) {
    te_stmt *loop = te_loop(e->c, variable, start, stop);
    te_set_body(e, loop, inner);
    return te_is_going_well(e) ? loop : NULL;
}

te_stmt *te_guarded(te_edit *e, const te_expr *condition, te_body inner) {
    te_stmt *guard = te_if(e->c, condition);
    te_set_body(e, guard, inner);
    return te_is_going_well(e) ? guard : NULL;
}

te_stmt *te_replay(te_edit *e, te_stmt *inner, const te_stmt *model, const te_stmt *scope) {
    for (const te_stmt *s = model->parent; s != scope && inner; s = s->parent) {
        if (s->kind == TE_IF) {
            inner = te_guarded(e, s->condition, JUST(inner));
        } else if (te_statement_uses(e, inner, s->variable)) {
            const te_expr *own = te_derived_variable(e, te_loop_name(s), NULL);
            te_replace_variable(e, JUST(inner), s->variable, own);
            inner = te_looped(e, own, s->start, s->stop, JUST(inner));
        } else if (!te_is_at_most(e, s->parent, te_shifted(e->c, s->start, 1), s->stop)) {
            inner = te_guarded(e, TE(e->c, FN_lt, s->start, s->stop), JUST(inner));
        }
    }
    return inner;
}
